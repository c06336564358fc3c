// Starts the dashboard, and shows the page that the address names.

import { ignoreSecondClicks } from "./action.js";
import { onSignInNeeded } from "./api.js";
import { Page } from "./page.js";
import { campaignPage } from "./pages/campaign.js";
import { campaignsPage } from "./pages/campaigns.js";
import { copyCampaignPage, editCampaignPage, newCampaignPage } from "./pages/editor.js";
import { imagesPage } from "./pages/images.js";
import { overviewPage } from "./pages/overview.js";
import { slotPage } from "./pages/slot.js";
import { slotsPage } from "./pages/slots.js";
import { signIn, signOut } from "./session.js";

// A page's path, the section of the menu that it is in, and the function that builds it.
const ROUTES = [
  ["/?", "overview", overviewPage],
  ["/slots", "slots", slotsPage],
  ["/slots/ID", "slots", slotPage],
  ["/campaigns", "campaigns", campaignsPage],
  ["/campaigns/ID", "campaigns", campaignPage],
  ["/campaigns/ID/edit", "campaigns", editCampaignPage],
  ["/campaigns/ID/copy", "campaigns", copyCampaignPage],
  ["/new-campaign", "campaigns", newCampaignPage],
  ["/images", "images", imagesPage],
  [".*", null, (page) => page.missing("There is no such page.")],
].map(([path, ...rest]) => [new RegExp(`^${path.replace("ID", "(\\w[\\w.-]*)")}$`), ...rest]);

let page;

const mayLeave = () => !page?.hasUnsavedWork() || confirm("Leave this page and lose your changes?");

function navigate(event) {
  if (!mayLeave()) return history.pushState(null, "", event.oldURL);
  const [path] = location.hash.slice(1).split("?");
  const [pattern, section, build] = ROUTES.find(([pattern]) => pattern.test(path));
  for (const link of document.querySelectorAll("[data-section]")) {
    link.ariaCurrent = link.dataset.section === section ? "page" : null;
  }
  page?.close();
  page = new Page(document.getElementById("page"), { takesFocus: Boolean(event) });
  page.open(build, path.match(pattern)[1]);
}

function reload() {
  page.hasUnsavedWork = () => false;
  location.reload();
}

onSignInNeeded(signIn);
document.getElementById("sign-out").onclick = () => mayLeave() && signOut(reload);
addEventListener("click", ignoreSecondClicks, { capture: true });
addEventListener("hashchange", navigate);
addEventListener("beforeunload", (event) => {
  if (page.hasUnsavedWork()) event.preventDefault();
});
navigate();
