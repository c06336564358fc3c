// Messages that float over every page. Each source has one, and takes it back with no text.

import { h, patch } from "./dom.js";

const messages = new Map();

export function trouble(source, text, tone = "bad") {
  if (text) messages.set(source, [text, tone]);
  else messages.delete(source);
  patch(
    document.getElementById("trouble"),
    [...messages].map(([key, [text, tone]]) => h("p", { class: `notice ${tone}`, "data-key": key }, text)),
  );
}
