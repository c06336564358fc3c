// What a campaign that is being edited could have, kept up to date as it is typed.

import { Failure, call } from "../api.js";
import { h, patch } from "../dom.js";
import { count, plural } from "../numbers.js";
import { sentence } from "../words.js";
import { commas, empty, notice, tile } from "./widgets.js";

const TYPING_PAUSE_MS = 400;
const MOST_NAMED = 12;
const ASKED = ["slots", "starts", "ends", "targeting", "priority", "share", "max_per_page"];

/** How far a forecast can be trusted. */
export function basis({ days, requests }) {
  const time = days < 1 ? "less than a day" : plural(Math.round(days), "day");
  const doubt = days < 2 ? " The daily and weekly rhythms are not known yet." : days < 13 ? " The weekly rhythm is not known yet." : "";
  return `It rests on ${plural(requests, "request")} over ${time}.${doubt}`;
}

function figures({ matching, available, contending, history }, draft, wanted) {
  if (!history.requests) return empty("No forecast yet: no page has asked for an ad.");
  const links = contending.slice(0, MOST_NAMED).map((id) => h("a", { href: `#/campaigns/${id}`, target: "_blank" }, id));
  const more = contending.length > MOST_NAMED && ` and ${contending.length - MOST_NAMED} more`;
  return [
    h(
      "dl",
      { class: "tiles" },
      tile("Matching", count(matching), draft.ends ? "in the rest of the flight" : "in 30 days, as it has no last day"),
      tile("Available", count(available), "not promised to others"),
    ),
    wanted > available && notice("warn", "Not enough room.", `It needs ${count(wanted)}, and ${count(available)} are available.`),
    h("p", contending.length ? ["Contending: ", commas(links), more, "."] : "Nobody else is promised any of these."),
    h("p", { class: "hint" }, basis(history)),
  ];
}

/** The impressions that an evenly paced draft is promised, less what it `had`. */
function goalOf(fields, had) {
  const [cap, budget, cpm] = ["max_impressions", "budget", "cpm"].map((name) => fields[name].value);
  const goal = Math.min(cap ?? Infinity, budget && cpm ? (1000 * budget) / cpm : Infinity);
  return fields.pacing.value === "even" && goal < Infinity ? goal - had : 0;
}

/** Returns its `element`, and `update`, to call at each change. */
export function availability(page, fields, { id, had = 0 }) {
  const element = h("div", { class: "stack", "aria-live": "polite" });
  let timer, asked, answer, stale;
  const ask = async () => {
    const draft = Object.fromEntries(ASKED.map((name) => [name, fields[name].value]));
    if (Object.values(draft).includes(undefined)) return patch(element, empty("Correct the fields above to see a forecast."));
    const body = { ...draft, id, ads: fields.ads.outlines() };
    if (asked !== JSON.stringify(body)) {
      // The service drops a forecast whose caller has gone.
      stale?.abort();
      stale = new AbortController();
      answer = call("POST", "forecast", { body, signal: AbortSignal.any([page.signal, stale.signal]) });
    }
    asked = JSON.stringify(body);
    const mine = answer;
    try {
      const forecast = await mine;
      if (mine === answer) patch(element, figures(forecast.body, draft, goalOf(fields, had)));
    } catch (error) {
      if (mine !== answer) return;
      if (!(error instanceof Failure)) throw error;
      asked = null;
      patch(element, empty(`No forecast. ${sentence(error.message)}`));
    }
  };
  const update = () => {
    clearTimeout(timer);
    timer = setTimeout(() => page.signal.aborted || ask(), TYPING_PAUSE_MS);
  };
  ask();
  return { element, update };
}
