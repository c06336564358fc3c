// The days that figures cover, counted in the site's time zone. The choice holds across pages.

import { h } from "../dom.js";
import { addDays } from "../format.js";
import { menu } from "./widgets.js";

const CHOICES = [
  ["1", "Today"],
  ["7", "Last 7 days"],
  ["30", "Last 30 days"],
  ["all", "All time"],
  ["custom", "Choose dates"],
];

let choice = "7";
let chosen = {};

/** The `from` and `to` of a report. */
export function span(today) {
  if (choice === "all") return {};
  return choice === "custom" ? chosen : { from: addDays(today, 1 - choice), to: today };
}

export function rangePicker(today, changed) {
  const dateInput = (name, label) =>
    h("input", {
      type: "date",
      name,
      min: "2000-01-01",
      "aria-label": label,
      onchange: ({ target }) => {
        if (!target.validity.valid) return;
        chosen = { ...chosen, [name]: target.value };
        changed();
      },
    });
  const dates = [dateInput("from", "First day"), dateInput("to", "Last day")];
  const showDates = () => {
    for (const input of dates) {
      input.hidden = choice !== "custom";
      input.value = chosen[input.name] ?? "";
    }
  };
  const onchange = ({ target }) => {
    chosen = span(today);
    choice = target.value;
    showDates();
    changed();
  };
  showDates();
  return h("div", { class: "row" }, menu(CHOICES, choice, { "aria-label": "Range", onchange }), dates);
}
