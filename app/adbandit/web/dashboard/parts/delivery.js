// A campaign's terms, and how far it has come against them.

import { isInstant, moment, period } from "../dates.js";
import { h } from "../dom.js";
import { count, money, percent, price } from "../numbers.js";
import { commas, empty, meter, slotLink } from "./widgets.js";

// Pacing runs a little ahead on purpose, and traffic comes in waves.
const PACE_TOLERANCE = 0.05;
const PRICES = { cpc: "per click", cpm: "per 1,000 impressions", vcpm: "per 1,000 views" };

function pace(part, flown) {
  if (part >= 1) return "Reached";
  const lead = part - flown;
  const word = Math.abs(lead) <= PACE_TOLERANCE ? "On" : lead > 0 ? "Ahead of" : "Behind";
  return `${word} pace: ${percent(part)} delivered, ${percent(flown)} of the flight gone`;
}

function goal(name, reached, limit, format, flown) {
  if (limit == null) return null;
  const part = limit ? reached / limit : 1;
  return progress(name, `${format(reached)} of ${format(limit)}`, part, flown);
}

function progress(name, text, part, flown) {
  return h(
    "div",
    { class: "goal", "data-key": name },
    h("div", { class: "heading" }, h("span", name), h("span", { class: "number" }, text)),
    meter(part, flown),
    flown != null && h("span", { class: "hint" }, pace(part, flown)),
  );
}

export function delivery(campaign, stats) {
  const flown = stats.flight_progress;
  const goals = [
    goal("Impression cap", stats.impressions, campaign.max_impressions, count, flown),
    goal("Budget", stats.spend, campaign.budget, money, flown),
    goal("Today's cap", stats.impressions_today, campaign.max_daily_impressions, count),
    flown != null && progress("Flight", `${percent(flown)} gone`, flown),
  ];
  return goals.some(Boolean) ? goals : empty("No cap, budget or last day: it runs until you stop it.");
}

function flight({ starts, ends }) {
  if (starts && ends && ![starts, ends].some(isInstant)) return period({ from: starts, to: ends });
  if (starts && ends) return `${moment(starts)} to ${moment(ends)}`;
  if (starts) return `From ${moment(starts)}`;
  return ends ? `Until ${moment(ends)}` : "Open-ended";
}

function pricing(campaign) {
  const name = Object.keys(PRICES).find((each) => campaign[each]);
  return name ? `${price(campaign[name])} ${PRICES[name]}` : "Unpaid";
}

export function terms(campaign) {
  return Object.entries({
    Slots: commas(campaign.slots.map((id) => slotLink(id))),
    Flight: flight(campaign),
    Price: pricing(campaign),
    Pacing: campaign.pacing === "even" ? "Evenly over the flight" : "As fast as possible",
    ...(campaign.share == null
      ? { Priority: count(campaign.priority) }
      : { "Reserved share": percent(campaign.share) }),
  }).map(([name, value]) => [h("dt", name), h("dd", value)]);
}
