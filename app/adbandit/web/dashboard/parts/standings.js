// A slot's ads compared: the table, the posterior curves and the share of traffic.

import { h } from "../dom.js";
import { chance, count, money, rate } from "../numbers.js";
import { asText, colour } from "./chart.js";
import { GOALS } from "./goals.js";
import { badge, gauge, named, table } from "./widgets.js";

const SERIES = Array.from({ length: 8 }, (_, index) => `series-${index + 1}`);
const OTHERS = "series-rest";
const [LONGEST_LABEL, KEPT_END] = [40, 14];

/** Gives each charted ad a colour, which it keeps for as long as it is charted. */
export class Palette {
  #series = new Map();

  assign(ads) {
    const names = ads.map((ad) => ad.name);
    for (const name of this.#series.keys()) if (!names.includes(name)) this.#series.delete(name);
    const free = SERIES.filter((series) => ![...this.#series.values()].includes(series));
    for (const name of names) if (!this.#series.has(name)) this.#series.set(name, free.shift());
  }

  of(name) {
    return this.#series.get(name) ?? OTHERS;
  }
}

const swatch = (series) => h("span", { class: "swatch", style: `--colour: var(--${series})` });

function label(ad) {
  // The end is kept, as that is what tells ads of one title apart.
  const letters = [...ad.label];
  if (letters.length > LONGEST_LABEL) letters.splice(LONGEST_LABEL - KEPT_END, letters.length - LONGEST_LABEL, "…");
  return letters.join("");
}

/** Of the goal's rate, or of the click rate for an ad that has left. */
const bounds = (ad) => [ad.goal_low ?? ad.ctr_low, ad.goal_high ?? ad.ctr_high];

function interval(ad, widest, figure) {
  const [low, high] = bounds(ad);
  const at = (value) => `${Math.min(value / widest, 1) * 100}%`;
  const inset = `left: ${at(low)}; right: calc(100% - ${at(high)})`;
  return h(
    "div",
    { class: "gauge" },
    h("span", `${figure(low)} – ${figure(high)}`),
    h("span", { class: "meter", "aria-hidden": "true" }, h("span", { class: "fill", style: inset })),
  );
}

const REVENUE = ["Revenue per 1,000", (ad) => money(ad.revenue_per_1000), "number"];

function goalColumns(goal) {
  const clickRate = ["Click rate", (ad) => rate(ad.ctr), "number"];
  if (goal === "clicks") return [["Clicks", (ad) => count(ad.clicks), "number"], clickRate];
  const { column, figure } = GOALS[goal];
  return [
    clickRate,
    ["Conversions", (ad) => count(ad.conversions), "number"],
    [column, (ad) => figure(ad.impressions ? ad[goal] / ad.impressions : null), "number"],
  ];
}

export function adTable({ ads, goal, by_revenue }, palette) {
  // Against a rival nothing is certain, though the arithmetic may round to it.
  const doubt = 0.001;
  const tried = (ad) => ad.competing || ad.evidence.impressions > 0;
  const known = (ad) => tried(ad) && (goal === "clicks" || ad.goal_high > 0);
  const rivals = ads.filter((ad) => ad.competing);
  const widest = Math.max(...(rivals.length ? rivals : ads).filter(known).map((ad) => bounds(ad)[1]));
  const tinted = (ad, content) => h("div", { style: `--colour: var(--${palette.of(ad.name)})` }, content);
  const odds = (ad, part) => tinted(ad, gauge(chance(part), part));
  const name = (ad) =>
    h(
      "div",
      { class: "keyed" },
      swatch(palette.of(ad.name)),
      named(ad.label, `#/campaigns/${ad.campaign_id}`, `${ad.campaign_id} / ${ad.ad_id}`),
    );
  const standing = (ad) =>
    ad.chance == null
      ? badge(ad.removed ? "Removed" : ad.contest != null ? "No rival" : ad.competing ? "Not compared" : "Not competing")
      : odds(ad, Math.min(Math.max(ad.chance, doubt), 1 - doubt));
  return table(
    [
      ["Ad", name],
      ["Impressions", (ad) => count(ad.impressions), "number"],
      ...goalColumns(goal),
      ...(ads.some((ad) => ad.revenue_per_1000 != null) ? [REVENUE] : []),
      ["95% interval", (ad) => known(ad) && tinted(ad, interval(ad, widest, GOALS[goal].figure)), "drawn"],
      [by_revenue ? "Chance to earn most" : "Chance to be best", standing, "drawn"],
      ["Traffic now", (ad) => ad.competing && odds(ad, ad.probability), "drawn"],
    ],
    ads,
    (ad) => ad.name,
  );
}

export function legend(ads, palette, withOthers) {
  const entry = (key, text) => h("li", { "data-key": key }, swatch(palette.of(key)), h("bdi", text));
  return [ads.map((ad) => entry(ad.name, label(ad))), withOthers && entry("", "Other ads")];
}

export function curvesFigure({ goal, charted, curves }, palette) {
  const { scale, axis } = GOALS[goal];
  const traces = curves.map(({ name, rates, density }) => ({
    x: rates.map((value) => scale * value),
    // Each to its own peak: a leader's narrow curve would flatten all the others.
    y: density.map((height) => height / Math.max(...density)),
    name: asText(label(charted.find((ad) => ad.name === name))),
    mode: "lines",
    line: { color: colour(palette.of(name)), width: 2 },
    fill: "tozeroy",
    fillcolor: `${colour(palette.of(name))}22`,
    hovertemplate: `%{fullData.name}<br>%{x:${axis}}<extra></extra>`,
  }));
  const xaxis = { tickformat: axis, showgrid: true, nticks: 7, tickangle: 0, rangemode: "tozero" };
  return { traces, layout: { xaxis, yaxis: { visible: false, range: [0, 1.04] } } };
}

/** The share of each hour that went to ads that are not charted. */
export const otherShares = ({ impressions, shares }) =>
  impressions.map((total, hour) => {
    const rest = Object.values(shares).reduce((left, ad) => left - ad[hour], total ? 1 : 0);
    return rest > 0.001 ? rest : 0;
  });

export function trafficFigure({ charted, traffic }, palette) {
  const band = (text, series, shares) => ({
    // Each hour is a step from its start to its end, in the site's local time.
    x: traffic.edges.map((edge) => edge.slice(0, 19)),
    y: [...shares, shares.at(-1)],
    name: asText(text),
    stackgroup: "share",
    mode: "lines",
    line: { shape: "hv", width: 0, color: colour(series) },
    fillcolor: `${colour(series)}d0`,
    hovertemplate: "%{y:.1%} %{fullData.name}<extra></extra>",
  });
  const traces = charted
    .filter((ad) => traffic.shares[ad.name])
    .sort((one, other) => palette.of(one.name).localeCompare(palette.of(other.name)))
    .map((ad) => band(label(ad), palette.of(ad.name), traffic.shares[ad.name]));
  const others = otherShares(traffic);
  if (others.some(Boolean)) traces.push(band("Other ads", OTHERS, others));
  const tickformat = traffic.edges.length > 72 ? "%-d %b" : "%H:%M";
  return {
    traces,
    layout: {
      hovermode: "x unified",
      xaxis: { type: "date", nticks: 6, tickangle: 0, tickformat, hoverformat: "%-d %b, %H:%M" },
      yaxis: { tickformat: ".0%", range: [0, 1], dtick: 0.25 },
    },
  };
}
