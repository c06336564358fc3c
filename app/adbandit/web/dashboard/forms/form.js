// Sending a form, and putting each of the service's complaints beside its field.

import { ApiError } from "../api.js";
import { h } from "../dom.js";
import { inPlainWords } from "../format.js";

export class Form {
  outcome = h("p", { class: "outcome", role: "status" });

  #seen;
  #fields;
  #save;
  #saving = false;

  /**
   * `fields` are by their names in `saved`. Each has `changed`, `read()` and `complain(message, path)`.
   * `save({changes, seen})` sends the changed values, with those that they replace.
   */
  constructor(saved, fields, save) {
    this.#seen = { ...saved };
    this.#fields = fields;
    this.#save = save;
    this.element = h("form", { class: "stack", novalidate: true, onsubmit: this.#submit });
    this.element.addEventListener("input", () => this.#say(""));
  }

  get changed() {
    return Object.values(this.#fields).some((field) => field.changed);
  }

  #submit = async (event) => {
    event.preventDefault();
    if (this.#saving) return;
    const edit = { changes: {}, seen: {} };
    for (const [name, field] of Object.entries(this.#fields)) {
      const value = field.read();
      if (!field.changed) continue;
      edit.changes[name] = value;
      edit.seen[name] = this.#seen[name];
    }
    if (this.#showFirstMistake()) return;
    this.#saving = true;
    this.#say("Saving…");
    try {
      Object.assign(this.#seen, await this.#save(edit));
      this.#say("Saved.");
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      this.#refused(error);
    } finally {
      this.#saving = false;
    }
  };

  #refused(error) {
    const problems = error.status === 409 ? [this.#conflict(error)] : error.problems;
    for (const { field, cause } of problems) {
      const [name, ...path] = field.split(".");
      this.#fields[name]?.complain(`${inPlainWords(cause)}.`, path);
    }
    if (!this.#showFirstMistake()) this.#say(`Not saved. ${error.message}.`, "error");
  }

  /** The user has now been told of the other edit, so the next save may replace it. */
  #conflict(error) {
    const [, field, cause] = error.message.match(/^(\w+): (.*)/);
    const wasSaved = field in this.#seen;
    delete this.#seen[field];
    return { field, cause: wasSaved ? `${cause}. Save again to replace that change` : cause };
  }

  #showFirstMistake() {
    const first = this.element.querySelector("[aria-invalid=true]");
    if (!first) return false;
    for (const wrong of this.element.querySelectorAll("details:has([aria-invalid=true])")) wrong.open = true;
    this.#say("Not saved. Mend the marked fields.", "error");
    first.focus({ preventScroll: true });
    first.scrollIntoView({ block: "center" });
    return true;
  }

  #say(message, tone = "") {
    this.outcome.className = `outcome ${tone}`;
    this.outcome.textContent = message;
  }
}
