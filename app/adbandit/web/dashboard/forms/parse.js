// From typed text to the API's values. Each parser throws a Mistake that says what to mend.

export class Mistake extends Error {}

export const ID_RULE = "Use up to 64 letters, digits, dots, dashes and underscores, starting with a letter or digit.";
const ID = /^[A-Za-z0-9][\w.-]{0,63}$/;

export const optional = (parse, blank = null) => (text) => (text.trim() ? parse(text.trim()) : blank);

export const required = (parse) => (text) => {
  if (!text.trim()) throw new Mistake("This is required.");
  return parse(text.trim());
};

export function id(text) {
  if (!ID.test(text)) throw new Mistake(ID_RULE);
  return text;
}

export function ids(text) {
  const names = [...new Set(text.split(",").map((name) => name.trim()))].filter(Boolean);
  const wrong = names.find((name) => !ID.test(name));
  if (wrong) throw new Mistake(`“${wrong}” will not do. ${ID_RULE} Put commas between names.`);
  return names;
}

/** Thousands may be grouped, as in 100,000 or 100 000. */
export function whole(text) {
  if (!/^-?(\d+|[1-9]\d{0,2}([,.'\s])\d{3}(\2\d{3})*)$/.test(text)) {
    throw new Mistake("Use a whole number, such as 5000.");
  }
  return Number(text.replace(/[^-\d]/g, ""));
}

/** With a decimal point or a decimal comma. */
export function decimal(text) {
  if (/^[1-9]\d{0,2},\d{3}$/.test(text)) {
    throw new Mistake(`That can be read two ways. Write ${text.replace(",", "")} or ${text.replace(",", ".")}.`);
  }
  const grouped = /^[1-9]\d{0,2}(,\d{3})+(\.\d+)?$/.test(text);
  const plain = grouped ? text.replaceAll(",", "") : text.replace(",", ".");
  if (!/^-?(\d+\.?\d*|\.\d+)(e-?\d+)?$/i.test(plain)) throw new Mistake("Use a number, such as 0.40.");
  return Number(plain);
}

const withoutNoise = (number) => Number(number.toPrecision(12));
export const asPercentage = (part) => (part == null ? null : withoutNoise(part * 100));

export function percentage(text) {
  const number = decimal(text.replace(/\s*%$/, ""));
  if (number < 0 || number > 100) throw new Mistake("Use a percentage from 0 to 100.");
  return withoutNoise(number / 100);
}

/** An id made from a name; empty if the name has no Latin letter or digit. */
export const slug = (name) =>
  (name.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().match(/[a-z0-9]+/g) ?? [])
    .join("-")
    .slice(0, 32)
    .replace(/-$/, "");
