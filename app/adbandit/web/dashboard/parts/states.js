// How campaigns and their states are shown.

import { inPlainWords } from "../format.js";
import { COUNT_COLUMNS } from "./totals.js";
import { badge, named, table } from "./widgets.js";

const STATES = {
  serving: ["Serving", "good"],
  paused: ["Paused", "warn"],
  archived: ["Archived"],
  not_started: ["Scheduled"],
  ended: ["Ended"],
  capped: ["Cap reached"],
  budget_spent: ["Budget spent"],
  capped_today: ["Capped today", "warn"],
  ahead_of_pace: ["Ahead of pace", "good"],
  outranked: ["Outranked"],
};

export const stateBadge = (state) => badge(...STATES[state]);
export const whyNotServing = ({ reason }) => `${inPlainWords(reason)}.`;
export const nameOf = (campaign) => campaign.name?.trim() || campaign.id;

export function listed(names, most = 3) {
  const rest = names.length > most ? ` and ${names.length - most} more` : "";
  return names.slice(0, most).join(", ") + rest;
}

/** Each row is a campaign together with its counts. */
export const campaignTable = (rows) =>
  table(
    [
      ["Campaign", (row) => named(nameOf(row), `#/campaigns/${row.id}`, listed(row.slots))],
      ["State", (row) => stateBadge(row.state), "aside"],
      ...COUNT_COLUMNS,
    ],
    rows,
    (row) => row.id,
  );
