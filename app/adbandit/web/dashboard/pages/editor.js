// The form that creates a campaign, copies one or edits one.

import { get } from "../api.js";
import { dayOf, moment } from "../dates.js";
import { h } from "../dom.js";
import { AdList } from "../forms/ads.js";
import { fieldsFor, followWithId, grid, slug, unused } from "../forms/field.js";
import { CAMPAIGN_FIELDS } from "../forms/fields.js";
import { Form } from "../forms/form.js";
import { TargetingField } from "../forms/targeting.js";
import { ignoreStrayDrops } from "../forms/upload.js";
import { money } from "../numbers.js";
import { availability } from "../parts/availability.js";
import { byId, unrequested } from "../parts/states.js";
import { card, heading } from "../parts/widgets.js";
import { advertisersOf, listed, nameOf } from "../words.js";

const CAMPAIGNS = { name: "Campaigns", href: "#/campaigns" };
const linkTo = (campaign) => ({ name: nameOf(campaign), href: `#/campaigns/${campaign.id}` });

export const newCampaignPage = (page) =>
  editor(page, "New campaign", CAMPAIGNS, { start: { slots: ["default"], ads: [{}] } });

export async function copyCampaignPage(page, id) {
  const [original, all] = await Promise.all([get(`campaigns/${id}`), get("campaigns")]);
  const name = unused(`${nameOf(original)} copy`, new Set(all.map(nameOf)));
  const taken = new Set(all.map((campaign) => campaign.id));
  await editor(page, "Duplicate campaign", linkTo(original), { start: { ...original, id: null, name }, taken });
}

export async function editCampaignPage(page, id) {
  const [saved, removed] = await Promise.all([get(`campaigns/${id}`), get(`campaigns/${id}/removed-ads`)]);
  await editor(page, "Edit campaign", linkTo(saved), { start: saved, saved, removed });
}

const layout = (fields, site, forecast) => [
  card("Campaign", {}, grid(fields, "name", "id"), grid(fields, "advertiser", "note"), grid(fields, "slots")),
  card("Ads", { note: "With two or more ads in a slot, traffic moves to the one that does best." }, fields.ads.element),
  card(
    "Schedule and caps",
    { note: `All optional. Days are in ${site.timezone}.` },
    grid(fields, "starts", "ends", "pacing"),
    grid(fields, "max_impressions", "max_daily_impressions", "max_clicks", "max_per_page"),
  ),
  card("Targeting", { note: "All optional. A request must match everything that you fill in." }, fields.targeting.element),
  card("Availability", { note: "Impressions, for the slots, days and targeting above." }, forecast),
  card(
    "Price and priority",
    { note: "All optional. Give one price at most. Priced campaigns serve before unpaid ones." },
    grid(fields, "cpc", "cpm", "vcpm", "cpa", "fee", "budget", "priority", "share"),
  ),
];

/** A slot's name is only typed, so one that no page has asked for may be a slip of the finger. */
function slotAdvice(ids, slots) {
  const inUse = [...slots.values()].filter((slot) => slot.requested).map((slot) => slot.id);
  const unknown = unrequested({ slots: ids }, slots);
  if (!inUse.length || !unknown.length) return "";
  return `Never requested by a page: ${listed(unknown)}. Your pages ask for ${listed(inUse, 8)}.`;
}

function doubtAbout({ starts, ends, fee, advertiser }, saved, { timezone, today }, stats) {
  const isPast = (moment) => moment && dayOf(moment, timezone) < today;
  const doubts = [
    ends !== saved?.ends && isPast(ends) && `The last day, ${moment(ends)}, has passed, so the campaign will not serve.`,
    !saved && fee && isPast(starts) && `The fee is billed from ${moment(starts)}, so past days' figures will change.`,
    saved?.advertiser && advertiser !== saved.advertiser && (stats.impressions > 0 || stats.spend !== 0) &&
      `All its past results, with ${money(stats.spend)} billed, will leave the statements of ${saved.advertiser}, even final ones` +
        `${advertiser ? `, and be shown to ${advertiser}` : ""}. For a new customer, duplicate the campaign instead.`,
  ].filter(Boolean);
  return doubts.length > 0 && `${doubts.join(" ")} Is that what you want?`;
}

async function editor(page, title, back, { start, saved, removed = [], taken = new Set() }) {
  const [site, slots, campaigns] = await Promise.all([get("stats"), get("slots").then(byId), get("campaigns")]);
  const fields = fieldsFor(CAMPAIGN_FIELDS, start);
  fields.advertiser.input.setAttribute("list", "advertisers");
  fields.advertiser.element.append(h("datalist", { id: "advertisers" }, advertisersOf(campaigns).map((value) => h("option", { value }))));
  const campaignSlots = () => fields.slots.value ?? [];
  fields.ads = new AdList(start.ads, { removed, slots, campaignSlots });
  fields.targeting = new TargetingField(start.targeting);
  const stats = saved && (await get(`campaigns/${saved.id}/stats`));
  const forecast = availability(page, fields, { id: saved?.id, had: stats?.impressions });
  if (saved) fields.id.input.readOnly = true;
  else followWithId(fields.id, [fields.name], () => unused(slug(fields.name.value ?? ""), taken));

  const adviseOnSlots = () => fields.slots.advise(slotAdvice(campaignSlots(), slots));
  fields.slots.hint.textContent = `Where it runs, with commas between. A new name makes a new slot. You have ${listed([...slots.keys()], 8)}.`;
  fields.slots.input.addEventListener("change", adviseOnSlots);
  fields.slots.input.addEventListener("input", () => fields.ads.review());
  if (start.id || start.name) adviseOnSlots();

  const form = new Form(fields, {
    saved,
    path: ({ id }) => `campaigns/${id}`,
    question: (values) => doubtAbout(values, saved, site, stats),
    done({ id }) {
      page.hasUnsavedWork = () => false;
      if (!page.signal.aborted) location.hash = `#/campaigns/${id}`;
    },
  });
  page.hasUnsavedWork = () => form.changed;
  form.element.addEventListener("input", forecast.update);
  ignoreStrayDrops(page.signal);

  const saves = saved
    ? form.button("Save changes")
    : [
        form.button("Create campaign", { extra: { status: "active" } }),
        form.button("Create paused", { extra: { status: "paused" }, primary: false }),
      ];
  form.layOut(layout(fields, site, forecast.element), [saves, h("a", { class: "button quiet", href: back.href }, "Cancel")], "savebar");
  page.show(title, h("div", { class: "narrow stack" }, heading(title, { above: back }), form.element));
}
