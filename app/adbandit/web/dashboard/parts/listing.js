// A search box and page buttons, which keep a long table short.

import { h, patch } from "../dom.js";
import { count } from "../format.js";

const PAGE_SIZE = 25;
const TYPING_PAUSE_MS = 200;

export class Listing {
  skip = 0;
  limit = PAGE_SIZE;
  body = h("div", { class: "stack" });

  #changed;
  #timer;

  constructor(label, changed) {
    this.#changed = changed;
    this.search = h("input", {
      type: "search",
      placeholder: label,
      "aria-label": label,
      oninput: () => {
        clearTimeout(this.#timer);
        this.#timer = setTimeout(() => this.turnTo(0), TYPING_PAUSE_MS);
      },
    });
  }

  turnTo(skip) {
    this.skip = skip;
    this.#changed();
  }

  /** Search and page rows that are all at hand. `build(rows)` makes the table. */
  showAmong(rows, textOf, build) {
    const wanted = this.search.value.trim().toLowerCase();
    const found = rows.filter((row) => textOf(row).toLowerCase().includes(wanted));
    this.show(found.length, build(found.slice(this.skip, this.skip + this.limit)));
  }

  /** Show one page of `found` rows. */
  show(found, table) {
    if (this.skip && this.skip >= found) return this.turnTo(0);
    const nothing = this.search.value ? "Nothing matches that search." : "Nothing here yet.";
    patch(
      this.body,
      found ? table : h("p", { class: "empty" }, nothing),
      found > this.limit && this.#pager(found),
    );
  }

  #pager(found) {
    const button = (text, skip) => {
      const possible = skip >= 0 && skip < found;
      // Not `disabled`, which would drop the focus on reaching the last page.
      const attributes = { "aria-disabled": String(!possible), class: "button" };
      return h("button", { ...attributes, onclick: () => possible && this.turnTo(skip) }, text);
    };
    const last = Math.min(this.skip + this.limit, found);
    return h(
      "div",
      { class: "row pager" },
      h("span", { class: "hint" }, `${count(this.skip + 1)}–${count(last)} of ${count(found)}`),
      button("Previous", this.skip - this.limit),
      button("Next", this.skip + this.limit),
    );
  }
}
