// Starts the dashboard, and shows the page that the address names.

import { onSignInNeeded } from "./api.js";
import { Page } from "./page.js";
import { campaignPage } from "./pages/campaign.js";
import { campaignsPage } from "./pages/campaigns.js";
import { editorPage } from "./pages/editor.js";
import { overviewPage } from "./pages/overview.js";
import { slotPage } from "./pages/slot.js";
import { slotsPage } from "./pages/slots.js";
import { signIn, signOut } from "./session.js";

const ROUTES = [
  [/^\/?$/, "overview", overviewPage],
  [/^\/slots$/, "slots", slotsPage],
  [/^\/slots\/(\w[\w.-]*)$/, "slots", slotPage],
  [/^\/campaigns$/, "campaigns", campaignsPage],
  [/^\/campaigns\/(\w[\w.-]*)$/, "campaigns", campaignPage],
  [/^\/campaigns\/(\w[\w.-]*)\/edit$/, "campaigns", editorPage],
  [/^\/new-campaign$/, "campaigns", editorPage],
  [/(?:)/, null, (page) => page.missing("There is no such page.")],
];

let page;

function navigate(event) {
  if (page?.hasUnsavedWork() && !confirm("Leave this page and lose your changes?")) {
    history.pushState(null, "", event.oldURL);
    return;
  }
  const path = location.hash.slice(1);
  const [pattern, section, build] = ROUTES.find(([pattern]) => pattern.test(path));
  for (const link of document.querySelectorAll("[data-section]")) {
    link.ariaCurrent = link.dataset.section === section ? "page" : null;
  }
  page?.close();
  page = new Page(document.getElementById("page"), { takesFocus: Boolean(event) });
  page.open(build, path.match(pattern)[1]);
}

onSignInNeeded(signIn);
document.getElementById("sign-out").onclick = () => page.attempt(signOut);
addEventListener("hashchange", navigate);
addEventListener("beforeunload", (event) => {
  if (page.hasUnsavedWork()) event.preventDefault();
});
navigate();
