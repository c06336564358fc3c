// The form for a slot's policy and segments.

import { get, send } from "../api.js";
import { h } from "../dom.js";
import { sentence } from "../format.js";
import { menu } from "../parts/widgets.js";
import { Field } from "./field.js";
import { Form } from "./form.js";
import { decimal, ids, required } from "./parse.js";

/** The choice of a policy together with its parameters, as one field. */
class PolicyField {
  #choice;
  #parameters = {};
  #inputs = h("div", { class: "fields" });

  constructor(saved, { policies, default_policy: siteDefault }) {
    const options = [["", `Site default (${siteDefault})`], ...Object.keys(policies).map((name) => [name, name])];
    this.#choice = new Field("Policy", saved?.name ?? "", { parse: String, input: menu(options) });
    const offer = () => {
      const name = this.#choice.input.value;
      const values = name === saved?.name ? saved : policies[name]?.defaults;
      this.#choice.hint.textContent = policies[name || siteDefault.split(":")[0]].summary;
      this.#parameters = {};
      for (const key in policies[name]?.defaults) {
        const options = { parse: required(decimal), inputmode: "decimal" };
        this.#parameters[key] = new Field(sentence(key.replace("_", " ")), values[key], options);
      }
      this.#inputs.replaceChildren(...Object.values(this.#parameters).map((field) => field.element));
    };
    this.#choice.input.onchange = offer;
    offer();
    this.element = h("div", { class: "stack" }, this.#choice.element, this.#inputs);
  }

  get changed() {
    return [this.#choice, ...Object.values(this.#parameters)].some((field) => field.changed);
  }

  read() {
    const name = this.#choice.read();
    const values = Object.entries(this.#parameters).map(([key, field]) => [key, field.read()]);
    return name ? { name, ...Object.fromEntries(values) } : null;
  }

  settle(policy) {
    this.#choice.settle(policy?.name ?? "");
    for (const [key, field] of Object.entries(this.#parameters)) field.settle(policy?.[key]);
  }

  complain(message, path) {
    (this.#parameters[path.at(-1)] ?? this.#choice).complain(message);
  }
}

/** Calls `done` with the slot after each save. */
export function slotSettings(slot, setup, done) {
  const fields = {
    policy: new PolicyField(slot.policy, setup),
    segments: new Field("Segments", slot.segments, {
      parse: ids,
      shown: slot.segments.join(", "),
      hint: "Optional page contexts that each learn for themselves, such as: sports, mobile",
      autocapitalize: "none",
    }),
  };
  const form = new Form(slot, fields, async (edit) => {
    await send("PATCH", `dashboard/slots/${slot.id}`, edit);
    for (const [name, value] of Object.entries(edit.changes)) fields[name].settle(value);
    done(await get(`slots/${slot.id}`));
    return edit.changes;
  });
  const save = h("button", { class: "button primary" }, "Save settings");
  form.element.append(fields.policy.element, fields.segments.element, h("div", { class: "row" }, save, form.outcome));
  return form.element;
}
