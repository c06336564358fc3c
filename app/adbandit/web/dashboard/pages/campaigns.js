// Every campaign, with its state and its counts for a range of days.

import { get } from "../api.js";
import { period } from "../dates.js";
import { h, patch } from "../dom.js";
import { downloadButton } from "../parts/download.js";
import { Listing } from "../parts/listing.js";
import { Range } from "../parts/range.js";
import { byId, campaignTable } from "../parts/states.js";
import { sumBy } from "../parts/totals.js";
import { card, heading, newCampaignButton, viewMenu } from "../parts/widgets.js";

// An archived campaign that served in the range is still current, so the total is the site's.
const FILTERS = {
  current: (row) => row.status !== "archived" || row.impressions > 0 || row.spend !== 0,
  serving: (row) => row.serving,
  archived: (row) => row.status === "archived",
};
const FILTER_NAMES = { current: "Current", serving: "Serving", archived: "Archived" };

export async function campaignsPage(page) {
  const { view } = page;
  const range = new Range(view, await get("stats"));
  const listing = new Listing(view, "Search campaigns");
  const days = h("span");
  const filter = () => view.choice("show", Object.keys(FILTERS));

  /** The table and the download both come from this. */
  const shown = async () => {
    const span = await range.days();
    const report = await get("report", { ...span, by: "campaign" });
    const sumOf = sumBy(report.rows, "campaign_id");
    const all = (await get("campaigns")).map((campaign) => ({ ...campaign, ...sumOf(campaign.id) }));
    const filtered = all.filter(FILTERS[filter()]);
    return { span, report, rows: listing.matching(filtered, (row) => [row.id, row.name, row.advertiser, ...row.slots].join(" ")) };
  };
  const download = downloadButton(async () => {
    const { span, report, rows } = await shown();
    const name = `${filter().replace("current", "")} campaigns ${view.get("search").slice(0, 40)}`;
    const query = { ...span, campaign: rows.map((row) => row.id), by: "day,campaign" };
    return { query, name, from: report.from, to: report.to };
  });

  page.show(
    "Campaigns",
    heading("Campaigns", {
      below: "What runs in your slots, and on what terms.",
      actions: [range.element, download.button, newCampaignButton()],
    }),
    download.outcome,
    card("All campaigns", { note: days, actions: [viewMenu(view, "show", "Show", Object.entries(FILTER_NAMES)), listing.search] }, listing.body),
  );
  await page.live(
    async () => ({ ...(await shown()), slots: byId(await get("slots")) }),
    ({ report, rows, slots }) => {
      patch(days, period(report));
      listing.showCounts(rows, (some, total) => campaignTable(some, slots, total));
    },
  );
}
