// Every slot, with its counts for a range of days.

import { get } from "../api.js";
import { Listing } from "../parts/listing.js";
import { rangePicker, span } from "../parts/range.js";
import { COUNT_COLUMNS, sumBy } from "../parts/totals.js";
import { badge, card, heading, named, table } from "../parts/widgets.js";

/** Each row is a slot together with its counts. */
export const slotTable = (rows) =>
  table(
    [
      ["Slot", (row) => named(row.id, `#/slots/${row.id}`)],
      ["Policy", (row) => badge(row.policy_in_use), "aside"],
      ...COUNT_COLUMNS,
    ],
    rows,
    (row) => row.id,
  );

async function load() {
  const { today } = await get("stats");
  const sumOf = sumBy((await get("report", { ...span(today), by: "slot" })).rows, "slot");
  return (await get("slots")).map((slot) => ({ ...slot, ...sumOf(slot.id) }));
}

export async function slotsPage(page) {
  const { today } = await get("stats");
  const listing = new Listing("Search slots", page.refresh);
  page.show(
    "Slots",
    heading("Slots", {
      below: "The places on your site. To add one, name it in a campaign.",
      actions: rangePicker(today, page.refresh),
    }),
    card("All slots", { actions: listing.search }, listing.body),
  );
  await page.live(load, (rows) => listing.showAmong(rows, (row) => row.id, slotTable));
}
