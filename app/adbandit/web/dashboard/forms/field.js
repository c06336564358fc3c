// A labelled input with its hint and its error.

import { h } from "../dom.js";
import { Mistake, slug } from "./parse.js";

let serial = 0;

export class Field {
  #parse;
  #error;
  #text;

  /**
   * `parse` turns text into the value, and `shown` is the text of the first `value`.
   * The other options are attributes of the input.
   */
  constructor(label, value, { parse, hint, shown = value, input = h("input"), ...attributes }) {
    const id = `field-${++serial}`;
    const described = { id, "aria-describedby": `${id}-error ${id}-hint`, autocomplete: "off" };
    for (const entry of Object.entries({ ...described, ...attributes })) input.setAttribute(...entry);
    input.value = shown ?? "";
    input.addEventListener("input", () => this.complain(""));
    this.input = input;
    this.#parse = parse;
    this.#error = h("p", { class: "error", id: `${id}-error` });
    this.hint = h("p", { class: "hint", id: `${id}-hint` }, hint);
    this.element = h("div", { class: "field" }, h("label", { for: id }, label), input, this.#error, this.hint);
    this.settle(value);
  }

  /** Take what the input now holds to be the saved `value`. */
  settle(value) {
    this.saved = value;
    this.#text = this.input.value;
  }

  get changed() {
    return this.input.value !== this.#text || this.input.validity.badInput;
  }

  /** An input alters some text, such as line breaks, so an untouched one gives the saved value. */
  read() {
    this.complain("");
    try {
      if (this.input.validity.badInput) throw new Mistake("Complete the date, or clear it.");
      return this.changed || this.saved === undefined ? this.#parse(this.input.value) : this.saved;
    } catch (error) {
      if (!(error instanceof Mistake)) throw error;
      this.complain(error.message);
    }
  }

  complain(message) {
    this.#error.textContent = message;
    this.input.ariaInvalid = message ? "true" : null;
  }
}

/** Keep an id in step with a name, until the user types an id of their own. */
export function followWithId(name, id, otherwise = "") {
  let suggested = (id.input.value = otherwise);
  name.input.addEventListener("input", () => {
    if (id.input.value !== suggested) return;
    id.input.value = suggested = slug(name.input.value) || otherwise;
    id.complain("");
  });
}
