// One visit to a page: its content, its live updates, and what it says when a call fails.

import { ApiError } from "./api.js";
import { h, patch } from "./dom.js";
import { reveal } from "./session.js";

const SHORTEST_PAUSE_MS = 3000;
// A slow answer earns a longer pause, so an open dashboard takes a small part of a worker's time.
const PAUSE_PER_WORK = 20;
const LONGEST_PAUSE_MS = 60_000;

const trouble = document.getElementById("trouble");

export class Page {
  hasUnsavedWork = () => false;

  #root;
  #takesFocus;
  #closing = new AbortController();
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
    this.#root.replaceChildren();
    if (await this.attempt(() => build(this, id))) return;
    await new Promise((resolve) => setTimeout(resolve, SHORTEST_PAUSE_MS));
    if (!this.signal.aborted && !this.#root.hasChildNodes()) await this.open(build, id);
  }

  close() {
    this.#closing.abort();
    clearTimeout(this.#timer);
    patch(trouble);
  }

  show(title, ...content) {
    if (this.signal.aborted) return;
    document.title = `${title} · adbandit`;
    this.#root.replaceChildren(...content.flat().filter(Boolean));
    patch(trouble);
    reveal();
    if (this.#takesFocus) {
      scrollTo(0, 0);
      this.#root.querySelector("h1").focus({ preventScroll: true });
    }
  }

  missing(message) {
    const home = h("a", { href: "#/" }, "Go to the overview");
    this.show("Not found", h("h1", { tabindex: -1 }, "Not found"), h("p", message, " ", home));
  }

  /** Call `draw(await load())` now, and again and again while the tab is in sight. */
  live(load, draw) {
    this.#load = load;
    this.#draw = draw;
    return this.#update();
  }

  refresh = () => (document.hidden ? clearTimeout(this.#timer) : this.#update());

  /** Run `work`, and report a failed call at the top of the page. Returns whether it succeeded. */
  async attempt(work) {
    try {
      await work();
      return true;
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (this.signal.aborted) return false;
      reveal();
      if (error.status === 404 && !this.#root.hasChildNodes()) this.missing(`${cause(error)}.`);
      else patch(trouble, h("p", { class: "notice bad" }, `${cause(error)}. ${advice(error)}`));
      return false;
    }
  }

  async #update() {
    clearTimeout(this.#timer);
    if (!this.#load || this.signal.aborted) return;
    const turn = ++this.#turn;
    const isLatest = () => turn === this.#turn && !this.signal.aborted;
    const started = performance.now();
    const drawn = await this.attempt(async () => {
      const data = await this.#load();
      if (!isLatest()) return;
      patch(trouble);
      this.#draw(data);
    });
    if (!isLatest() || document.hidden) return;
    const earned = drawn ? (performance.now() - started) * PAUSE_PER_WORK : 0;
    const pause = Math.min(Math.max(earned, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS);
    this.#timer = setTimeout(this.refresh, pause);
  }
}

const cause = (error) => error.message.replace(/^\w+: /, "").replace(/^./, (c) => c.toUpperCase());
const advice = ({ status }) => (status && status < 500 ? "" : "What you see may be out of date.");
