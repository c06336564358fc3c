// What an install with no campaign shows in place of the overview.

import { get } from "../api.js";
import { h, patch } from "../dom.js";
import { limitsNotice } from "../parts/limits.js";
import { snippet } from "../parts/snippet.js";
import { heading, newCampaignButton } from "../parts/widgets.js";

const step = (title, text, ...more) =>
  h("li", { class: "card" }, h("div", { class: "stack" }, h("div", h("h2", title), h("p", { class: "muted" }, text)), more));

/** Calls `done` once a campaign exists, however it was made. */
export async function welcomePage(page, done) {
  const setup = await get("dashboard/setup");
  const notices = h("div");
  page.show(
    "Welcome",
    h(
      "div",
      { class: "narrow stack" },
      heading("Welcome to adbandit", { below: "Three steps to an ad slot that learns what your readers click." }),
      notices,
      h(
        "ol",
        { class: "steps stack" },
        step(
          "Create a campaign",
          "An ad needs only a title and a link. Give it two or more, so that there is something to compare.",
          h("div", newCampaignButton("Create your first campaign")),
        ),
        step(
          "Paste two lines into your site",
          "Put them where the ad should appear. They set no cookies and track nobody.",
          snippet(setup, { id: "default" }),
        ),
        step(
          "Watch it learn",
          "Traffic moves to the ads that earn the most clicks. Each slot's page tells you when there is a winner.",
        ),
      ),
    ),
  );
  await page.live(
    () => Promise.all([get("stats"), get("campaigns")]),
    ([site, campaigns]) => (campaigns.length ? done() : patch(notices, limitsNotice(site))),
  );
}
