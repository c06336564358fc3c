// The one way to do what a button asks: once, and with a true word on how it went.

import { Failure } from "./api.js";
import { h } from "./dom.js";
import { trouble } from "./trouble.js";
import { sentence } from "./words.js";

/** How long a write, or the check on one, is waited for. */
export const BRIEFLY = { timeout: 15_000 };

class Unconfirmed extends Failure {}

/** Run `write`. If its reply is lost, `isDone` looks whether it took effect all the same. */
export async function confirmed(write, isDone) {
  try {
    await write();
  } catch (error) {
    if (error.status !== 0 && !(error.status >= 500)) throw error;
    const done = await isDone().catch(() => null);
    if (done) return;
    // A call that timed out may still be on its way.
    if (done === null || error.timedOut) throw new Unconfirmed("no reply came from the service. It is safe to try again");
    throw error.status ? error : new Failure("the request did not reach the service. Try again");
  }
}

/** Runs one piece of work at a time, and tells of it in `outcome`. */
export class Action {
  outcome = h("p", { class: "outcome", role: "status" });
  busy = false;

  /** `doing` is said meanwhile. Then comes whatever `work` returns, or `failed` or `unsure` with the cause. */
  async run({ doing, failed, unsure = "This may or may not have been done." }, work) {
    if (this.busy) return;
    this.busy = true;
    this.say(doing);
    trouble("action");
    try {
      this.say(await work());
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      const message = `${error instanceof Unconfirmed ? unsure : failed} ${sentence(error.message)}`;
      this.say(message, "error");
      if (!this.outcome.isConnected) trouble("action", message);
    } finally {
      this.busy = false;
    }
  }

  say(message = "", tone = "") {
    this.outcome.className = `outcome ${tone}`;
    this.outcome.textContent = message;
  }
}

/** The second click of a double-click would land on whatever the first had put under the pointer. */
export function ignoreSecondClicks(event) {
  if (event.detail < 2 || !event.target.closest(".button:not(.repeats)")) return;
  event.preventDefault();
  event.stopPropagation();
}
