// The fields of one ad, beside a preview drawn by the ad tag itself.

import { h } from "../dom.js";
import { Field, followWithId } from "./field.js";
import { id, optional, required } from "./parse.js";

const TYPING_PAUSE_MS = 400;
const URL_INPUT = { inputmode: "url", autocapitalize: "none", placeholder: "https://" };

export class AdEditor {
  #saved;
  #fields;
  #remove;
  #title = h("bdi");

  /** The fields are made when it is first opened, so a campaign of 1,000 ads loads quickly. */
  constructor(ad, remove) {
    this.#saved = ad;
    this.#remove = remove;
    this.#title.textContent = ad.title ?? "New ad";
    this.element = h("details", { class: "ad-editor" }, h("summary", this.#title));
    this.element.ontoggle = () => this.element.open && this.open();
  }

  get changed() {
    const { id, ...others } = this.#fields ?? {};
    // A new ad's id is filled in for the user, which is no work to lose.
    return Object.values(others).some((field) => field.changed) || Boolean(this.#saved.id && id?.changed);
  }

  open() {
    this.#fields ??= this.#build();
    this.element.open = true;
    return this.#fields;
  }

  read() {
    const values = Object.entries(this.#fields ?? {}).map(([name, field]) => [name, field.read()]);
    return { ...this.#saved, ...Object.fromEntries(values) };
  }

  #build() {
    const ad = this.#saved;
    const fields = {
      title: new Field("Title", ad.title, { parse: required(String), dir: "auto" }),
      body: new Field("Text (optional)", ad.body, { parse: optional(String), input: h("textarea"), rows: 2, dir: "auto" }),
      url: new Field("Link", ad.url, { parse: required(String), ...URL_INPUT }),
      image_url: new Field("Image address (optional)", ad.image_url, { parse: optional(String), ...URL_INPUT }),
      id: new Field("Ad id", ad.id, {
        parse: required(id),
        hint: "Learning follows the id: give a new creative a new one.",
        autocapitalize: "none",
      }),
    };
    // Random, so that it never inherits what was learned about an ad since removed.
    if (!ad.id) followWithId(fields.title, fields.id, `ad-${Math.random().toString(36).slice(2, 7)}`);
    fields.title.input.addEventListener("input", ({ target }) => {
      this.#title.textContent = target.value.trim() || "Untitled ad";
    });
    const remove = h("button", { class: "button", type: "button", onclick: this.#remove }, "Remove this ad");
    this.element.append(
      h(
        "div",
        { class: "pair" },
        h("div", { class: "stack" }, Object.values(fields).map((field) => field.element)),
        h("div", { class: "beside" }, preview(fields), remove),
      ),
    );
    return fields;
  }
}

function preview({ title, body, image_url: image }) {
  const stage = h("div", { class: "preview" });
  let imageUrl = image.input.value;
  let timer;
  const draw = () => {
    const ad = adbandit.render({
      title: title.input.value.trim() || "Your title",
      body: body.input.value.trim(),
      image_url: /^https?:\/\//i.test(imageUrl) && imageUrl,
    });
    ad.removeAttribute("href");
    ad.querySelector("img")?.addEventListener("error", () => {
      if (stage.contains(ad)) image.hint.textContent = "This image did not load. Readers would see the text alone.";
    });
    stage.replaceChildren(ad);
  };
  for (const { input } of [title, body]) input.addEventListener("input", draw);
  // Waits for a pause, or every half-typed address would be fetched.
  image.input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      imageUrl = image.input.value.trim();
      image.hint.textContent = "";
      draw();
    }, TYPING_PAUSE_MS);
  });
  draw();
  return h("figure", { class: "field" }, h("figcaption", "Preview"), stage);
}
