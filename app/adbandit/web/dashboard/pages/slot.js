// One slot: what it has learned, how it chooses, and how to put it on a site.

import { get } from "../api.js";
import { h, patch } from "../dom.js";
import { slotSettings } from "../forms/slot-settings.js";
import { Chart } from "../parts/chart.js";
import { GOALS, gainTiles } from "../parts/goals.js";
import { Listing } from "../parts/listing.js";
import { Palette, adTable, curvesFigure, legend, otherShares, trafficFigure } from "../parts/race.js";
import { snippet } from "../parts/snippet.js";
import { whyNotHere } from "../parts/why.js";
import { card, heading, notice, viewMenu } from "../parts/widgets.js";

const HOURS = { 24: "24 hours", 168: "7 days", 672: "4 weeks" };
const FEW_ADS = 8;
const NOTES = {
  ads: "All-time counts. Intervals and chances rest on the evidence that the policy trusts.",
  mixed: "The intervals are for all segments together, so an ad that is shown where it does best may have a higher click rate.",
  curves: "Where each ad's true rate may lie. A narrower curve is surer.",
  traffic: "Each ad's part of the impressions, hour by hour.",
  snippet: "Paste this where the ad should appear. One script serves all the slots of a page.",
};

const segmentsOf = (slot) => [["", "All segments"], ...slot.segments.map((id) => [id, id])];

export async function slotPage(page, id) {
  const { view } = page;
  let [slot, setup] = await Promise.all([get(`slots/${id}`), get("dashboard/setup")]);
  const palette = new Palette();
  const listing = new Listing(view, "Search ads");
  const hours = viewMenu(view, "hours", "Time shown", Object.entries(HOURS));
  const [verdict, segments, code] = [h("div", { class: "stack" }), h("div"), h("div")];
  const curves = new Chart(page, "Posterior curves of the leading ads' rates", "No ads to compare yet.");
  const traffic = new Chart(page, "Share of impressions by hour", "Nothing was served in this time.");
  const adsNote = h("span");
  const [curvesLegend, trafficLegend] = [0, 1].map(() => h("ul", { class: "legend" }));
  const gains = h("dl", { class: "tiles", hidden: true });
  const curvesCard = card("", { note: NOTES.curves }, curves.element, curvesLegend);
  const drawSettings = () => {
    curvesCard.ariaLabel = curvesCard.querySelector("h2").textContent = GOALS[slot.goal].rates;
    segments.replaceChildren(slot.segments.length ? viewMenu(view, "segment", "Segment", segmentsOf(slot)) : "");
    code.replaceChildren(snippet(setup, slot));
  };
  const settings = slotSettings(slot, setup, (saved) => {
    slot = saved;
    drawSettings();
    page.refresh();
  });
  page.hasUnsavedWork = () => settings.changed;
  drawSettings();
  listing.search.hidden = !listing.search.value;

  page.show(
    `Slot ${id}`,
    heading(`Slot “${id}”`, { above: { name: "Slots", href: "#/slots" }, actions: segments }),
    verdict,
    gains,
    h(
      "div",
      { class: "pair" },
      curvesCard,
      card("Traffic share", { note: NOTES.traffic, actions: hours }, traffic.element, trafficLegend),
    ),
    card("Ads", { note: adsNote, actions: listing.search }, listing.body),
    whyNotHere(id),
    h(
      "div",
      { class: "pair" },
      card("Settings", { note: "Counts are kept, so a new policy starts informed." }, settings.element),
      card("Put it on your site", { note: NOTES.snippet }, code),
    ),
  );

  const segment = () => view.choice("segment", segmentsOf(slot).map(([value]) => value));
  const load = async () => ({
    ...(await get(`dashboard/slots/${id}`, {
      segment: segment(),
      hours: view.choice("hours", Object.keys(HOURS)),
      search: view.get("search"),
      skip: listing.skip,
      limit: listing.limit,
    })),
    gain: slot.holdout > 0 && (await get("gain", { slot: id })),
  });
  await page.live(load, (data) => {
    palette.assign(data.charted);
    const unseen = !slot.requested && !data.ads.some((ad) => ad.impressions);
    patch(
      verdict,
      unseen && notice("warn", "Never requested.", "No page has asked for this slot. Its snippet is below."),
      h("p", { class: "verdict", "data-state": data.verdict.state }, data.verdict.sentence),
    );
    gains.hidden = !data.gain;
    patch(gains, data.gain && gainTiles(data.gain));
    if (data.ad_count > FEW_ADS) listing.search.hidden = false;
    patch(adsNote, NOTES.ads, slot.segments.length > 0 && !segment() && ` ${NOTES.mixed}`);
    listing.show(data.found, adTable(data, palette));

    curves.draw(data.curves.length > 0 && (() => curvesFigure(data, palette)));
    patch(curvesLegend, legend(data.charted.filter((ad) => ad.chance != null), palette));
    traffic.draw(data.traffic.edges.length > 0 && (() => trafficFigure(data, palette)));
    const served = data.charted.filter((ad) => data.traffic.shares[ad.name]?.some(Boolean));
    patch(trafficLegend, legend(served, palette, otherShares(data.traffic).some(Boolean)));
  });
}
