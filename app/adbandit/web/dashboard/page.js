// One visit to a page: its content, its live updates, and what it says when a call fails.

import { Failure, abandonReads } from "./api.js";
import { h } from "./dom.js";
import { trouble } from "./trouble.js";
import { View } from "./view.js";
import { sentence } from "./words.js";

const SHORTEST_PAUSE_MS = 3000;
// A slow answer earns a longer pause, so an open dashboard takes a small part of a worker's time.
const PAUSE_PER_WORK = 20;
const LONGEST_PAUSE_MS = 60_000;

export class Page {
  hasUnsavedWork = () => false;
  view = new View(() => this.#reload());

  #root;
  #takesFocus;
  #closing = new AbortController();
  #shown = false;
  #load;
  #draw;
  #timer;
  #turn = 0;

  constructor(root, { takesFocus }) {
    this.#root = root;
    this.#takesFocus = takesFocus;
    document.addEventListener("visibilitychange", this.refresh, { signal: this.signal });
  }

  /** Aborted when the user has left. */
  get signal() {
    return this.#closing.signal;
  }

  async open(build, id) {
    this.#shown = false;
    this.#load = null;
    this.#root.replaceChildren(h("p", { class: "loading" }, "Loading…"));
    while (!(await this.#attempt(() => build(this, id))) && !this.#shown) {
      await new Promise((resolve) => setTimeout(resolve, SHORTEST_PAUSE_MS));
      if (this.signal.aborted) return;
    }
  }

  close() {
    this.#closing.abort();
    this.view.close();
    abandonReads();
    clearTimeout(this.#timer);
    this.#root.ariaBusy = null;
    for (const source of ["page", "action"]) trouble(source);
  }

  show(title, ...content) {
    if (this.signal.aborted) return;
    this.#shown = true;
    document.title = `${title} · adbandit`;
    this.#root.replaceChildren(...content.flat().filter(Boolean));
    trouble("page");
    if (this.#takesFocus) {
      scrollTo(0, 0);
      this.#root.querySelector("h1").focus({ preventScroll: true });
    }
  }

  missing(message) {
    const home = h("a", { href: "#/" }, "Go to the overview");
    this.show("Not found", h("h1", { tabindex: -1 }, "Not found"), h("p", message, " ", home));
  }

  /** Call `draw(await load())` now, when the view changes, and regularly while the tab is in sight. */
  live(load, draw) {
    this.#load = load;
    this.#draw = draw;
    return this.#reload();
  }

  refresh = () => (document.hidden ? clearTimeout(this.#timer) : this.#update());

  /** Until the figures are those of the view, they are dimmed under a loading sign. */
  #reload() {
    if (!this.#load || this.signal.aborted) return;
    this.#root.ariaBusy = "true";
    return this.#update();
  }

  /** Run `work`, and report a failed call. Returns whether it succeeded. */
  async #attempt(work, isWanted = () => !this.signal.aborted) {
    try {
      await work();
      return true;
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      if (!isWanted()) return false;
      const advice = this.#shown ? "What you see may be out of date." : "Trying again…";
      if (error.status === 404 && !this.#shown) this.missing(sentence(error.message));
      else trouble("page", `${sentence(error.message)} ${advice}`);
      return false;
    }
  }

  async #update() {
    clearTimeout(this.#timer);
    if (!this.#load || this.signal.aborted) return;
    const turn = ++this.#turn;
    const isLatest = () => turn === this.#turn && !this.signal.aborted;
    const started = performance.now();
    const drawn = await this.#attempt(async () => {
      const data = await this.#load();
      if (!isLatest()) return;
      trouble("page");
      this.#root.ariaBusy = null;
      this.#draw(data);
    }, isLatest);
    if (!isLatest() || document.hidden) return;
    const earned = drawn ? (performance.now() - started) * PAUSE_PER_WORK : 0;
    const pause = Math.min(Math.max(earned, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS);
    this.#timer = setTimeout(this.refresh, pause);
  }
}
