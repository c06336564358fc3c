// Numbers and dates in the reader's own notation. A figure that is not known is a dash.

const formatter = (options) => {
  const { format } = new Intl.NumberFormat(undefined, options);
  return (value) => (value == null ? "–" : format(value));
};
const decimals = (least, most = least) => ({
  minimumFractionDigits: least,
  maximumFractionDigits: most,
});

export const count = formatter(decimals(0));
export const signed = formatter({ ...decimals(0), signDisplay: "exceptZero" });
export const money = formatter(decimals(2));
export const price = formatter(decimals(2, 6));
export const rate = formatter({ style: "percent", ...decimals(2) });
export const percent = formatter({ style: "percent", ...decimals(0, 1) });
const wholePercent = formatter({ style: "percent" });

/** Never rounds a doubt away, nor a small chance down to none. */
export function chance(value) {
  if (value > 0 && value < 0.01) return `<${wholePercent(0.01)}`;
  return value > 0.99 && value < 1 ? `>${wholePercent(0.99)}` : wholePercent(value);
}

export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const sentence = (text) => text.replace(/^./, (first) => first.toUpperCase());

export const isInstant = (moment) => moment?.length > 10;

/** A date in words. An instant stays as it was written, with its offset. */
export const moment = (text) =>
  isInstant(text)
    ? text.replace("T", " ")
    : new Date(text).toLocaleDateString(undefined, { dateStyle: "medium", timeZone: "UTC" });

export const addDays = (day, days) =>
  new Date(Date.parse(day) + days * 86_400_000).toISOString().slice(0, 10);

const FIELD_NAMES = {
  max_daily_impressions: "daily impression cap",
  max_impressions: "impression cap",
  "`ends`": "a last day",
  "cpc or cpm": "per click or per 1,000 impressions",
};

/** A message of the API's, with its field names as the forms show them. */
export const inPlainWords = (text) =>
  sentence(text.replace(new RegExp(Object.keys(FIELD_NAMES).join("|"), "g"), (n) => FIELD_NAMES[n]));
