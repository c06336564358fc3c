// The counts of a report's rows, as sums, tiles and table columns.

import { count, money, percent, rate } from "../format.js";
import { tile } from "./widgets.js";

const NONE = { impressions: 0, views: 0, clicks: 0, spend: 0 };
const ratio = (part, whole) => (whole ? part / whole : null);

/** Sum the rows that share a `field`. Returns a look-up that gives zeros for an unknown name. */
export function sumBy(rows, field) {
  const sums = new Map();
  for (const row of rows) {
    const sum = sums.get(row[field]) ?? { ...NONE };
    for (const name in NONE) sum[name] += row[name];
    sums.set(row[field], sum);
  }
  return (name) => sums.get(name) ?? NONE;
}

export const COUNT_COLUMNS = [
  ["Impressions", (row) => count(row.impressions), "number"],
  ["Views", (row) => count(row.views), "number"],
  ["Clicks", (row) => count(row.clicks), "number"],
  ["Click rate", (row) => rate(ratio(row.clicks, row.impressions)), "number"],
  ["Revenue", (row) => money(row.spend), "number"],
];

export function countTiles({ impressions, views, clicks, spend }) {
  const any = impressions > 0;
  return [
    tile("Impressions", count(impressions), "ads served"),
    tile("Views", count(views), any && `${percent(views / impressions)} were seen`),
    tile("Clicks", count(clicks), clicks > 0 && `1 in ${count(impressions / clicks)} impressions`),
    tile("Click rate", rate(ratio(clicks, impressions)), "of impressions"),
    tile("Revenue", money(spend), spend > 0 && `${money((1000 * spend) / impressions)} per 1,000`),
  ];
}
