// How a slot's traffic is divided and why, its contests, and which segments suit its campaigns.

import { h } from "../dom.js";
import { chance, change, plural } from "../numbers.js";
import { capital, sentence } from "../words.js";
import { badge, gauge, named, table } from "./widgets.js";

// A smaller remainder is rounding, or an ad's trickle.
const LEAST_SHOWN = 0.005;
const RESULTS = {
  winner: ["Winner", "good"],
  alike: ["Alike"],
  open: ["Open"],
  early: ["Too early"],
  alone: ["No rival"],
};

const campaign = (part) => named(part.name, part.campaign_id && `#/campaigns/${part.campaign_id}`);
const share = (row) => gauge(chance(row.share), row.share);
const keyOf = (part) => part.campaign_id ?? part.name;

export function divisionTable({ parts, others, unfilled }) {
  const rest = [
    { name: "Other campaigns", share: others, reason: "each has less than those above" },
    { name: "Left empty", share: unfilled, reason: "no campaign takes these requests" },
  ];
  return table(
    [
      ["Campaign", campaign],
      ["Why", (part) => sentence(part.reason), "wide"],
      ["Traffic now", share, "drawn"],
    ],
    [...parts, ...rest.filter((part) => part.share >= LEAST_SHOWN)],
    keyOf,
  );
}

const result = ({ state, sentence: text }) =>
  h("div", { class: "result", "data-state": state }, badge(...RESULTS[state]), h("span", text));

export const contestTable = (contests) =>
  table(
    [
      ["Contest", (contest) => named(capital(contest.name), null, plural(contest.ad_count, "ad"))],
      ["Result", (contest) => result(contest.verdict), "wide"],
      ["Traffic now", share, "drawn"],
    ],
    contests,
    (contest) => contest.key,
  );

function suit({ lift, clear, share: part }) {
  const tone = clear ? (lift > 0 ? "good" : "poor") : "unsure";
  return h("div", { class: `suit ${tone}` }, h("span", change(lift)), h("span", { class: "hint" }, `gets ${chance(part)}`));
}

export const suitsTable = ({ parts, segments }) =>
  table(
    [["Campaign", campaign], ...segments.map((segment, at) => [segment, (part) => suit(part.suits[at]), "number"])],
    parts,
    keyOf,
  );
