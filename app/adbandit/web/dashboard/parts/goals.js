// What a slot aims for, in words and figures, and what aiming for it has gained.

import { change, count, money, rate, signed, smallRate } from "../numbers.js";
import { tile } from "./widgets.js";

/** `figure` writes a goal's rate for one impression, and `scale` and `axis` chart it. */
export const GOALS = {
  clicks: { name: "Clicks", rates: "Likely click rates", figure: rate, scale: 1, axis: ".2~%" },
  conversions: {
    name: "Conversions",
    rates: "Likely conversion rates",
    column: "Conversion rate",
    figure: smallRate,
    scale: 1,
    axis: ".3~%",
  },
  value: {
    name: "Value",
    rates: "Likely value per 1,000 impressions",
    column: "Value per 1,000",
    figure: (value) => money(value == null ? null : 1000 * value),
    scale: 1000,
    axis: ",.2~f",
  },
};

function estimateTile({ goal, estimate, low, high, enough_evidence }) {
  const name = `${GOALS[goal].name} gained`;
  if (!enough_evidence) return tile(name, "–", "over even rotation: too early to tell");
  return tile(name, signed(estimate), `over even rotation (${count(low)} to ${count(high)})`);
}

function measuredTile({ goal, measured: { lift, low, high } }) {
  const name = "Measured lift";
  if (lift == null) return tile(name, "–", `the holdout has had no ${goal} yet`);
  const proof = low > 0 || high < 0 ? "" : ": not proven yet";
  return tile(name, change(lift), `in ${goal} over the holdout (${change(low)} to ${change(high)})${proof}`);
}

export const gainTiles = (gain) => [estimateTile(gain), gain.measured && measuredTile(gain)];
