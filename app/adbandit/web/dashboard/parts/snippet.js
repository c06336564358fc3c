// The two lines that put a slot on a site.

import { h } from "../dom.js";
import { dimensions } from "./banners.js";

/** The height of the slot's tallest banner is kept free, so the page does not shift when it comes. */
function reservation({ sizes }) {
  const heights = (sizes ?? []).filter((size) => size !== "card").map((size) => dimensions(size)[1]);
  return heights.length ? ` style="min-height:${Math.max(...heights)}px"` : "";
}

export function snippet(setup, slot) {
  const service = (setup.public_url ?? new URL(".", location).href).replace(/\/+$/, "");
  const text =
    `<script async src="${service}/tag.js"></script>\n` +
    `<div data-adbandit-slot="${slot.id}"${reservation(slot)}></div>`;
  const code = h("pre", h("code", text));
  const outcome = h("span", { class: "hint", role: "status" });
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text);
      outcome.textContent = "Copied.";
    } catch {
      // Browsers offer the clipboard only over https and on localhost.
      getSelection().selectAllChildren(code);
      outcome.textContent = "Selected: now copy it with your keyboard or menu.";
    }
  };
  const button = h("button", { class: "button", type: "button", onclick: copy }, "Copy snippet");
  return h("div", { class: "stack" }, code, h("div", { class: "row" }, button, outcome));
}
