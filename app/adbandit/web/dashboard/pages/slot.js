// One slot: what it has learned, how it chooses, and how to put it on a site.

import { get } from "../api.js";
import { h, patch } from "../dom.js";
import { slotSettings } from "../forms/slot-settings.js";
import { Chart } from "../parts/chart.js";
import { Listing } from "../parts/listing.js";
import { Palette, adTable, curvesFigure, legend, otherShares, trafficFigure } from "../parts/race.js";
import { snippet } from "../parts/snippet.js";
import { card, heading, menu } from "../parts/widgets.js";

const SPANS = [
  ["24", "24 hours"],
  ["168", "7 days"],
  ["672", "4 weeks"],
];
const FEW_ADS = 8;
const NOTES = {
  ads: "All-time counts. Intervals and chances rest on the evidence that the policy trusts.",
  curves: "Where each ad's true rate may lie. A narrower curve is surer.",
  traffic: "Each ad's part of the impressions, hour by hour.",
  snippet: "Paste this where the ad should appear. One script serves all the slots of a page.",
};

function segmentPicker(changed) {
  const select = h("select", { "aria-label": "Segment", onchange: changed });
  const offer = (segments) => {
    const chosen = select.value;
    select.replaceChildren(new Option("All segments", ""), ...segments.map((id) => new Option(id)));
    select.value = segments.includes(chosen) ? chosen : "";
    select.hidden = !segments.length;
  };
  return { select, offer };
}

export async function slotPage(page, id) {
  const [slot, setup] = await Promise.all([get(`slots/${id}`), get("dashboard/setup")]);
  const palette = new Palette();
  const listing = new Listing("Search ads", page.refresh);
  const segments = segmentPicker(() => listing.turnTo(0));
  const hours = menu(SPANS, "24", { "aria-label": "Time shown", onchange: page.refresh });
  const verdict = h("div");
  const curves = new Chart(page, "Posterior curves of the leading ads' click rates", "No ads to compare yet.");
  const traffic = new Chart(page, "Share of impressions by hour", "Nothing was served in this time.");
  const [curvesLegend, trafficLegend] = [0, 1].map(() => h("ul", { class: "legend" }));
  const settings = slotSettings(slot, setup, (saved) => {
    segments.offer(saved.segments);
    page.refresh();
  });
  segments.offer(slot.segments);
  listing.search.hidden = true;

  page.show(
    `Slot ${id}`,
    heading(`Slot “${id}”`, { above: { name: "Slots", href: "#/slots" }, actions: segments.select }),
    verdict,
    h(
      "div",
      { class: "pair" },
      card("Likely click rates", { note: NOTES.curves }, curves.element, curvesLegend),
      card("Traffic share", { note: NOTES.traffic, actions: hours }, traffic.element, trafficLegend),
    ),
    card("Ads", { note: NOTES.ads, actions: listing.search }, listing.body),
    h(
      "div",
      { class: "pair" },
      card("Settings", { note: "Counts are kept, so a new policy starts informed." }, settings),
      card("Put it on your site", { note: NOTES.snippet }, snippet(setup, id)),
    ),
  );

  const load = () =>
    get(`dashboard/slots/${id}`, {
      segment: segments.select.value,
      hours: hours.value,
      search: listing.search.value,
      skip: listing.skip,
      limit: listing.limit,
    });
  await page.live(load, (data) => {
    palette.assign(data.charted);
    patch(verdict, h("p", { class: "verdict", "data-state": data.verdict.state }, data.verdict.sentence));
    if (data.ad_count > FEW_ADS) listing.search.hidden = false;
    listing.show(data.found, adTable(data, palette));

    curves.draw(data.curves.length > 0 && (() => curvesFigure(data, palette)));
    patch(curvesLegend, legend(data.charted.filter((ad) => ad.chance != null), palette));
    traffic.draw(data.traffic.edges.length > 0 && (() => trafficFigure(data, palette)));
    const served = data.charted.filter((ad) => data.traffic.shares[ad.name]?.some(Boolean));
    patch(trafficLegend, legend(served, palette, otherShares(data.traffic).some(Boolean)));
  });
}
