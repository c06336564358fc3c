// The button that saves what a page shows as CSV.

import { Action } from "../action.js";
import { Failure, call } from "../api.js";
import { h } from "../dom.js";
import { button } from "./widgets.js";

const fileName = (...words) =>
  `${["adbandit", ...words].join(" ").match(/[\p{L}\p{N}_.-]+/gu).join("-")}.csv`;

/**
 * `shown()` is asked at the click, so it follows the view even before the page has caught up.
 * It gives the `query` of the report, with its `campaign` ids, and a `name` and days for the file.
 */
export function downloadButton(shown) {
  const action = new Action();
  const download = async () => {
    const { query, name, from, to } = await shown();
    if (!query.campaign.length) throw new Failure("no campaign is listed");
    const { body } = await call("POST", "report", { body: { ...query, format: "csv" } });
    const href = URL.createObjectURL(body);
    h("a", { href, download: fileName(name, from, "to", to) }).click();
    setTimeout(URL.revokeObjectURL, 60_000, href);
  };
  const words = { doing: "Preparing the file…", failed: "Nothing was downloaded." };
  return { button: button("Download CSV", () => action.run(words, download)), outcome: action.outcome };
}
