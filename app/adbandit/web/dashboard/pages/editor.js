// The form that creates a campaign or edits one. An edit sends only the fields that were changed.

import { get, send } from "../api.js";
import { h } from "../dom.js";
import { AdList } from "../forms/ads.js";
import { followWithId } from "../forms/field.js";
import { Form } from "../forms/form.js";
import { campaignFields } from "../forms/terms.js";
import { nameOf } from "../parts/states.js";
import { card, heading } from "../parts/widgets.js";

const BLANK = { slots: ["default"], priority: 0, pacing: "asap", ads: [{}] };

export async function editorPage(page, id) {
  const [site, slots, saved] = await Promise.all([get("stats"), get("slots"), id && get(`campaigns/${id}`)]);
  const campaign = saved || BLANK;
  const fields = campaignFields(campaign, slots.map((slot) => slot.id));
  const ads = new AdList(campaign.ads);
  const back = saved ? `#/campaigns/${id}` : "#/campaigns";
  if (saved) fields.id.input.readOnly = true;
  else followWithId(fields.name, fields.id);

  const form = new Form(campaign, { ...fields, ads }, async (edit) => {
    const { id: chosenId = id, ...changes } = edit.changes;
    if (saved) await send("PATCH", `dashboard/campaigns/${id}`, edit);
    else await send("POST", `dashboard/campaigns/${chosenId}`, { ...BLANK, ...changes });
    page.hasUnsavedWork = () => false;
    if (!page.signal.aborted) location.hash = `#/campaigns/${chosenId}`;
  });
  page.hasUnsavedWork = () => form.changed;

  const grid = (...names) => h("div", { class: "fields" }, names.map((name) => fields[name].element));
  form.element.append(
    card("Campaign", {}, grid("name", "id"), grid("slots")),
    card("Ads", { note: "With two or more ads in a slot, traffic moves to the one that does best." }, ads.element),
    card(
      "Schedule and caps",
      { note: `All optional. Days are in ${site.timezone}.` },
      grid("starts", "ends", "pacing"),
      grid("max_impressions", "max_daily_impressions"),
    ),
    card(
      "Price and priority",
      { note: "All optional. Give one price at most. Priced campaigns serve before unpaid ones." },
      grid("cpc", "cpm", "budget"),
      grid("priority", "share"),
    ),
    h(
      "div",
      { class: "row savebar" },
      h("button", { class: "button primary" }, saved ? "Save changes" : "Create campaign"),
      h("a", { class: "button", href: back }, "Cancel"),
      form.outcome,
    ),
  );
  const title = saved ? "Edit campaign" : "New campaign";
  const above = { name: saved ? nameOf(saved) : "Campaigns", href: back };
  page.show(title, h("div", { class: "narrow stack" }, heading(title, { above }), form.element));
}
