// One advertiser's month, to print or to save as CSV.

import { Action } from "../action.js";
import { call, get } from "../api.js";
import { addDays, firstOfMonth, moment, monthInFull } from "../dates.js";
import { h, patch } from "../dom.js";
import { count, money } from "../numbers.js";
import { saveCsv } from "../parts/download.js";
import { badge, button, empty, heading, named, table, viewMenu } from "../parts/widgets.js";
import { advertisersOf } from "../words.js";

const MONTHS_OFFERED = 36;

function monthsUntil(today) {
  const firsts = [firstOfMonth(today)];
  while (firsts.length < MONTHS_OFFERED) firsts.push(firstOfMonth(addDays(firsts.at(-1), -1)));
  return firsts.map((first) => first.slice(0, 7));
}

const columnsFor = (total) => [
  ["Campaign", (line) => named(line.campaign_name || line.campaign_id, null, line.campaign_name && line.campaign_id)],
  ["Impressions", (line) => count(line.impressions), "number"],
  ["Views", (line) => count(line.views), "number"],
  ["Clicks", (line) => count(line.clicks), "number"],
  ...(total.conversions ? [["Conversions", (line) => count(line.conversions), "number"]] : []),
  ["Amount", (line) => money(line.spend), "number"],
];

function sheet({ advertiser, month, timezone, final, final_on, lines, rounding, total }, today) {
  const rows = rounding ? [...lines, { campaign_name: "Rounding", spend: rounding }] : lines;
  const standing = final ? "These figures are final." : `These figures can still change. They are final on ${moment(final_on)}.`;
  return [
    h(
      "header",
      { class: "heading" },
      h("div", h("h2", h("bdi", advertiser)), h("p", `Statement for ${monthInFull(month)}`)),
      final ? badge("Final", "good") : badge("Provisional", "warn"),
    ),
    rows.length ? table(columnsFor(total), rows, (line) => line.campaign_id ?? "", total) : empty("Nothing ran in this month."),
    h("p", { class: "hint" }, `${standing} Days are in ${timezone}. Made on ${moment(today)} at ${location.host}.`),
  ];
}

export async function statementPage(page, _, caller) {
  const { view } = page;
  const advertisers = caller.advertiser ? [caller.advertiser] : advertisersOf(await get("campaigns"));
  if (!advertisers.length) {
    return page.show("Statements", heading("Statements"), empty("Give a campaign an advertiser, and their statement appears here."));
  }
  const months = monthsUntil(caller.today);
  const shown = () => ({ advertiser: view.choice("advertiser", advertisers), month: view.choice("month", months) });
  const paper = h("section", { class: "card stack statement", "aria-label": "Statement" });
  const action = new Action();
  const download = async () => {
    const query = shown();
    const { body } = await call("GET", "statement", { query: { ...query, format: "csv" } });
    saveCsv(body, "statement", query.advertiser, query.month);
  };

  page.show(
    "Statements",
    heading("Statements", {
      actions: [
        !caller.advertiser && viewMenu(view, "advertiser", "Advertiser", advertisers.map((name) => [name, name])),
        viewMenu(view, "month", "Month", months.map((month) => [month, monthInFull(month)])),
        button("Download CSV", () => action.run({ failed: "Nothing was downloaded." }, download)),
        button("Print", () => print(), { class: "button primary" }),
      ],
    }),
    action.outcome,
    paper,
  );
  await page.live(
    () => get("statement", shown()),
    (statement) => {
      // A browser names a printed file after the title.
      document.title = `Statement ${statement.advertiser} ${statement.month}`;
      patch(paper, sheet(statement, caller.today));
    },
  );
}
