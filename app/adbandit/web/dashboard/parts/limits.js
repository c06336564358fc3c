// The warning that the limits on addresses are refusing calls.

import { h } from "../dom.js";
import { plural } from "../format.js";

/** Takes the answer of `/admin/stats`. Null while the limits have refused nothing today. */
export function limitsNotice({ limited_today: limited }) {
  const refused = [
    [limited.select?.rate_limited, "ad request"],
    [limited.click?.rate_limited, "click"],
  ].filter(([number]) => number);
  if (!refused.length) return null;
  const what = refused.map(([number, noun]) => plural(number, noun)).join(" and ");
  return h(
    "p",
    { class: "notice warn" },
    h("strong", `The limits per address refused ${what} today. `),
    "If a proxy, CDN or server of yours calls for your visitors, add it to ",
    h("code", "ADBANDIT_TRUSTED_NETWORKS"),
    ". If many readers share one address, raise ",
    h("code", "ADBANDIT_SELECTS_PER_MINUTE"),
    " or ",
    h("code", "ADBANDIT_CLICKS_PER_HOUR"),
    ".",
  );
}
