// One campaign: whether it serves, what it has delivered, and the buttons that stop and start it.

import { adminUrl, get, send } from "../api.js";
import { h, patch } from "../dom.js";
import { dailyCharts } from "../parts/daily.js";
import { delivery, terms } from "../parts/delivery.js";
import { Listing } from "../parts/listing.js";
import { rangePicker, span } from "../parts/range.js";
import { nameOf, stateBadge, whyNotServing } from "../parts/states.js";
import { COUNT_COLUMNS, countTiles, sumBy } from "../parts/totals.js";
import { card, heading, named, table } from "../parts/widgets.js";

// By status: each button's text, and the status that it sets.
const ACTIONS = {
  active: [["Pause", "paused"], ["Archive", "archived"]],
  paused: [["Resume", "active"], ["Archive", "archived"]],
  archived: [["Resume", "active"], ["Restore paused", "paused"]],
};

async function load(id) {
  const query = { ...span((await get("stats")).today), campaign: id };
  return {
    query,
    campaign: await get(`campaigns/${id}`),
    stats: await get(`campaigns/${id}/stats`),
    daily: await get("report", { ...query, by: "day" }),
    byAd: await get("report", { ...query, by: "ad" }),
  };
}

/** The campaign's ads, then those that it served in the range and no longer has. */
function adRows(campaign, report) {
  const sumOf = sumBy(report.rows, "ad_id");
  const removed = report.rows.filter((row) => row.ad_title == null);
  return [
    ...campaign.ads.map((ad) => ({ id: ad.id, title: ad.title, detail: `${ad.id} · ${ad.url}` })),
    ...removed.map((row) => ({ id: row.ad_id, title: row.ad_id, detail: "Removed" })),
  ].map((ad) => ({ ...ad, ...sumOf(ad.id) }));
}

const adTable = (rows) =>
  table([["Ad", (ad) => named(ad.title, null, ad.detail)], ...COUNT_COLUMNS], rows, (ad) => ad.id);

function notice(campaign, stats) {
  if (!campaign.serving) {
    return h("p", { class: "notice warn" }, h("strong", "Not serving. "), whyNotServing(campaign));
  }
  if (stats.impressions) return null;
  const [slot] = campaign.slots;
  const link = h("a", { href: `#/slots/${slot}` }, `the snippet for the slot ${slot}`);
  return h("p", { class: "notice" }, h("strong", "Ready to serve. "), "It will appear wherever you paste ", link, ".");
}

export async function campaignPage(page, id) {
  const [{ today }, opened] = await Promise.all([get("stats"), get(`campaigns/${id}`)]);
  const [title, state, buttons] = [h("bdi"), h("span"), h("div", { class: "row" })];
  const [notices, goals] = [h("div"), h("div", { class: "stack" })];
  const refusal = h("p", { class: "notice bad", role: "alert" });
  const [tiles, facts] = [h("dl", { class: "tiles" }), h("dl", { class: "facts" })];
  const charts = dailyCharts(page);
  const listing = new Listing("Search ads", page.refresh);
  const download = h("a", { class: "button", download: true }, "Download CSV");
  const edit = h("a", { class: "button primary", href: `#/campaigns/${id}/edit` }, "Edit");

  const setStatus = async (status) => {
    refusal.textContent = await send("PATCH", `dashboard/campaigns/${id}`, { changes: { status } }).then(
      () => "",
      (error) => `Nothing was changed. ${error.message}.`,
    );
    await page.refresh();
  };
  const drawTerms = (campaign) => {
    patch(title, nameOf(campaign));
    patch(state, stateBadge(campaign.state));
    patch(facts, terms(campaign));
    patch(
      buttons,
      ACTIONS[campaign.status].map(([text, status]) =>
        h("button", { class: "button", onclick: () => setStatus(status) }, text),
      ),
    );
  };

  drawTerms(opened);
  page.show(
    nameOf(opened),
    heading(title, {
      above: { name: "Campaigns", href: "#/campaigns" },
      below: [state, " ", id],
      actions: [buttons, edit],
    }),
    refusal,
    notices,
    h("div", { class: "pair" }, card("Delivery", {}, goals), card("Terms", {}, facts)),
    h(
      "header",
      { class: "heading section" },
      h("h2", "Results"),
      h("div", { class: "row" }, rangePicker(today, page.refresh), download),
    ),
    tiles,
    charts.element,
    card("Ads", { actions: opened.ads.length > listing.limit && listing.search }, listing.body),
  );
  await page.live(
    () => load(id),
    ({ query, campaign, stats, daily, byAd }) => {
      drawTerms(campaign);
      patch(notices, notice(campaign, stats));
      patch(goals, delivery(campaign, stats));
      patch(tiles, countTiles(daily.total));
      charts.draw(daily);
      listing.showAmong(adRows(campaign, byAd), (ad) => `${ad.title} ${ad.detail}`, adTable);
      download.href = adminUrl("report", { ...query, by: "day,ad,slot", format: "csv" });
    },
  );
}
