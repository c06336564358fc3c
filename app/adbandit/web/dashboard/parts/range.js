// The days that a page's figures cover, counted in the site's time zone.

import { get } from "../api.js";
import { addDays, dayOf, daysBetween, firstOfMonth, isDay } from "../dates.js";
import { h } from "../dom.js";
import { menu } from "./widgets.js";

// Just within the most that a report covers.
export const MOST_DAYS = 3660;
const EARLIEST = "2000-01-01";

const lastDays = (days) => (today) => ({ from: addDays(today, 1 - days), to: today });
const monthUntil = (to) => ({ from: firstOfMonth(to), to });

// Each choice's text, and its `from` and `to` on a given day. A report fills in what is left out.
const CHOICES = {
  today: ["Today", lastDays(1)],
  week: ["Last 7 days", lastDays(7)],
  "30-days": ["Last 30 days", lastDays(30)],
  "this-month": ["This month", monthUntil],
  "last-month": ["Last month", (today) => monthUntil(addDays(firstOfMonth(today), -1))],
  all: ["All time", () => ({})],
  dates: ["Choose dates"],
};

// The choice goes along from one page of the whole site to the next.
let carried;

/** The days of a campaign's flight so far. */
function flight({ starts, ends }, timezone, today) {
  const [from, last] = [starts, ends].map((moment) => dayOf(moment, timezone));
  const to = last && last < today ? last : today;
  return from && from <= to && daysBetween(from, to) < MOST_DAYS ? { from, to } : { to };
}

function mistakeIn({ from, to }, today) {
  if ([from, to].some((day) => day && !(isDay(day) && day >= EARLIEST))) return "Use whole dates, from 2000 on.";
  if (from && to && from > to) return "The first day is after the last.";
  return daysBetween(from || today, to || today) > MOST_DAYS ? "Choose ten years at most." : "";
}

export class Range {
  #view;
  #choices = CHOICES;
  #usual = "week";
  #carries = true;

  /** `site` is the answer of `/admin/stats`. With a `campaign`, it opens on that one's flight. */
  constructor(view, { today, timezone }, campaign) {
    this.#view = view;
    if (campaign) {
      this.#choices = { flight: ["Whole flight", (day) => flight(campaign, timezone, day)], ...CHOICES };
      [this.#usual, this.#carries] = ["flight", false];
    } else if (view.get("range")) carried = { range: view.get("range"), ...this.#dates };
    else if (carried) view.set(carried);
    this.element = this.#build(today);
  }

  /** The `from` and `to` of a report. Only the service knows what day it is on the site. */
  async days() {
    return this.daysOn((await get("stats")).today);
  }

  daysOn(today) {
    if (this.#choice !== "dates") return this.#choices[this.#choice][1](today);
    return mistakeIn(this.#dates, today) ? this.#choices[this.#usual][1](today) : this.#dates;
  }

  get #choice() {
    return this.#view.choice("range", [this.#usual, ...Object.keys(this.#choices)]);
  }

  get #dates() {
    return { from: this.#view.get("from") || null, to: this.#view.get("to") || null };
  }

  #choose(range, { from, to } = {}) {
    if (this.#carries) carried = { range, from, to };
    this.#view.set({ range, from, to });
  }

  /** Dates that cannot be right stay out of the view, so the figures keep to the last good ones. */
  #build(today) {
    const error = h("p", { class: "error", id: "range-error", role: "alert" });
    const check = (dates) => {
      error.textContent = mistakeIn(dates, today);
      for (const input of inputs) input.ariaInvalid = error.textContent ? "true" : null;
      return !error.textContent;
    };
    const onchange = () => {
      const typed = inputs.map((input) => [input.name, input.validity.badInput ? "?" : input.value]);
      const dates = Object.fromEntries(typed);
      if (check(dates)) this.#choose("dates", dates);
    };
    const inputs = Object.entries({ from: "First day", to: "Last day" }).map(([name, label]) =>
      h("input", { type: "date", name, min: EARLIEST, onchange, "aria-label": label, "aria-describedby": error.id }),
    );
    const showDates = () => {
      for (const input of inputs) {
        input.hidden = this.#choice !== "dates";
        input.value = isDay(this.#dates[input.name]) ? this.#dates[input.name] : "";
      }
      check(this.#choice === "dates" ? this.#dates : {});
    };
    const options = Object.entries(this.#choices).map(([value, [text]]) => [value, text]);
    const select = menu(options, this.#choice, { "aria-label": "Range" });
    select.onchange = () => {
      this.#choose(select.value, select.value === "dates" ? this.daysOn(today) : {});
      showDates();
    };
    showDates();
    return h("div", { class: "range" }, h("div", { class: "row" }, select, inputs), error);
  }
}
