// What a page shows: its range, search and filters. It lives in the address, after the `?`.

const TYPING_PAUSE_MS = 200;

export class View {
  #path;
  #query;
  #changed;
  #timer;

  constructor(changed) {
    const [, path, query] = location.hash.match(/^#?([^?]*)\??(.*)/);
    this.#path = path;
    this.#query = new URLSearchParams(query);
    this.#changed = changed;
  }

  get(name) {
    return this.#query.get(name) ?? "";
  }

  /** The value, if it is among `choices`, and otherwise the first of them. */
  choice(name, choices) {
    return choices.includes(this.get(name)) ? this.get(name) : choices[0];
  }

  /** It holds at once. While the user is `typing`, the address and the figures wait for a pause. */
  set(values, { typing = false } = {}) {
    for (const [name, value] of Object.entries(values)) {
      if (value) this.#query.set(name, value);
      else this.#query.delete(name);
    }
    this.close();
    if (typing) this.#timer = setTimeout(this.#publish, TYPING_PAUSE_MS);
    else this.#publish();
  }

  close() {
    clearTimeout(this.#timer);
  }

  #publish = () => {
    history.replaceState(null, "", `#${this.#path}${String(this.#query) && "?"}${this.#query}`);
    this.#changed();
  };
}
