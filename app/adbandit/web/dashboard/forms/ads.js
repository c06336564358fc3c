// A campaign's ads, as one field of its form.

import { h } from "../dom.js";
import { AdEditor } from "./ad.js";

const MOST_OPENED = 3;

export class AdList {
  #editors = [];
  #list = h("div", { class: "ad-list" });
  #error = h("p", { class: "error", tabindex: -1 });
  #addedOrRemoved = false;
  #button;

  constructor(ads) {
    for (const ad of ads) this.#add(ad);
    if (ads.length <= MOST_OPENED) for (const editor of this.#editors) editor.open();
    const onclick = () => {
      this.#addedOrRemoved = true;
      this.complain("");
      this.#add({}).open().title.input.focus();
    };
    this.#button = h("button", { class: "button", type: "button", onclick }, "Add an ad");
    this.element = h("div", { class: "stack" }, this.#list, this.#error, h("div", this.#button));
  }

  get changed() {
    return this.#addedOrRemoved || this.#editors.some((editor) => editor.changed);
  }

  read() {
    this.complain(this.#editors.length ? "" : "A campaign needs at least one ad.");
    const ads = this.#editors.map((editor) => editor.read());
    const taken = new Set();
    ads.forEach(({ id }, index) => {
      if (id && taken.has(id)) this.complain("Another ad in this campaign has this id.", [index, "id"]);
      taken.add(id);
    });
    return ads;
  }

  complain(message, [index, name] = []) {
    const field = this.#editors[index]?.open()[name];
    if (field) return field.complain(message);
    this.#error.textContent = message;
    this.#error.ariaInvalid = message ? "true" : null;
  }

  #add(ad) {
    const editor = new AdEditor(ad, () => {
      this.#addedOrRemoved = true;
      this.#editors.splice(this.#editors.indexOf(editor), 1);
      editor.element.remove();
      this.#button.focus();
    });
    this.#editors.push(editor);
    this.#list.append(editor.element);
    return editor;
  }
}
