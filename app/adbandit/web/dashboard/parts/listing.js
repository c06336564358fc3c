// A search box and page buttons, which keep a long table short.

import { h, patch } from "../dom.js";
import { count } from "../numbers.js";
import { total } from "./totals.js";
import { button, empty } from "./widgets.js";

export class Listing {
  limit = 25;
  body = h("div", { class: "stack" });

  #view;

  constructor(view, label) {
    this.#view = view;
    this.search = h("input", {
      type: "search",
      placeholder: label,
      value: view.get("search"),
      "aria-label": label,
      oninput: ({ target }) => view.set({ search: target.value.trim(), page: "" }, { typing: true }),
    });
  }

  get skip() {
    return (Math.max(parseInt(this.#view.get("page")) || 1, 1) - 1) * this.limit;
  }

  /** The rows whose text has what was searched for. */
  matching(rows, textOf) {
    const wanted = this.#view.get("search").toLowerCase();
    return rows.filter((row) => textOf(row).toLowerCase().includes(wanted));
  }

  pageOf(rows) {
    return rows.slice(this.skip, this.skip + this.limit);
  }

  /** Show one page of rows with counts. `build(rows, total)` makes the table. */
  showCounts(rows, build) {
    this.show(rows.length, build(this.pageOf(rows), rows.length > 1 && total(rows)));
  }

  /** Show one page of `found` rows. */
  show(found, table) {
    if (this.skip && this.skip >= found) return this.#turnTo(0);
    const nothing = this.#view.get("search") ? "Nothing matches that search." : "Nothing here yet.";
    patch(this.body, found ? table : empty(nothing), found > this.limit && this.#pager(found));
  }

  #turnTo(skip) {
    this.#view.set({ page: skip && skip / this.limit + 1 });
  }

  #pager(found) {
    const turn = (text, skip) => {
      const possible = skip >= 0 && skip < found;
      // Not `disabled`, which would drop the focus on reaching the last page.
      const attributes = { "aria-disabled": String(!possible), class: "button repeats" };
      return button(text, () => possible && this.#turnTo(skip), attributes);
    };
    const last = Math.min(this.skip + this.limit, found);
    return h(
      "div",
      { class: "row pager" },
      h("span", { class: "hint" }, `${count(this.skip + 1)}–${count(last)} of ${count(found)}`),
      turn("Previous", this.skip - this.limit),
      turn("Next", this.skip + this.limit),
    );
  }
}
