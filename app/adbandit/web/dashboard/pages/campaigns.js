// Every campaign, with its state and its counts for a range of days.

import { adminUrl, get } from "../api.js";
import { h } from "../dom.js";
import { Listing } from "../parts/listing.js";
import { rangePicker, span } from "../parts/range.js";
import { campaignTable } from "../parts/states.js";
import { sumBy } from "../parts/totals.js";
import { card, heading, menu, newCampaignButton } from "../parts/widgets.js";

const FILTERS = {
  Current: (campaign) => campaign.status !== "archived",
  Serving: (campaign) => campaign.serving,
  Archived: (campaign) => campaign.status === "archived",
};

async function load() {
  const days = span((await get("stats")).today);
  const sumOf = sumBy((await get("report", { ...days, by: "campaign" })).rows, "campaign_id");
  return { days, rows: (await get("campaigns")).map((each) => ({ ...each, ...sumOf(each.id) })) };
}

export async function campaignsPage(page) {
  const { today } = await get("stats");
  const listing = new Listing("Search campaigns", page.refresh);
  const filter = menu(Object.keys(FILTERS).map((name) => [name, name]), "Current", {
    "aria-label": "Show",
    onchange: () => listing.turnTo(0),
  });
  const download = h("a", { class: "button", download: true }, "Download CSV");
  page.show(
    "Campaigns",
    heading("Campaigns", {
      below: "What runs in your slots, and on what terms.",
      actions: [rangePicker(today, page.refresh), download, newCampaignButton()],
    }),
    card("All campaigns", { actions: [filter, listing.search] }, listing.body),
  );
  await page.live(load, ({ days, rows }) => {
    download.href = adminUrl("report", { ...days, by: "day,campaign", format: "csv" });
    const textOf = (row) => [row.id, row.name, ...row.slots].join(" ");
    listing.showAmong(rows.filter(FILTERS[filter.value]), textOf, campaignTable);
  });
}
