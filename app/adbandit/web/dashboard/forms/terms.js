// The fields of a campaign, apart from its ads.

import { isInstant } from "../format.js";
import { listed } from "../parts/states.js";
import { menu } from "../parts/widgets.js";
import { Field } from "./field.js";
import { asPercentage, decimal, id, ids, optional, percentage, required, whole } from "./parse.js";

const PACINGS = [
  ["asap", "As fast as possible"],
  ["even", "Evenly over the flight"],
];
const AMOUNT = { parse: optional(decimal), inputmode: "decimal" };
const COUNT = { parse: optional(whole), inputmode: "numeric" };

/** A date picker cannot hold an instant, so one that was set through the API is edited as text. */
const momentField = (label, value) =>
  new Field(label, value, {
    parse: optional(String),
    ...(isInstant(value) ? { hint: "An instant with its offset, or a date." } : { type: "date" }),
  });

export function campaignFields(campaign, slotIds) {
  const field = (name, label, options) => ({ [name]: new Field(label, campaign[name], options) });
  return {
    ...field("name", "Name", { parse: optional(String), hint: "Shown in reports, never to readers." }),
    ...field("id", "Campaign id", {
      parse: required(id),
      hint: "Names it in reports and the API, and cannot change.",
      autocapitalize: "none",
    }),
    ...field("slots", "Slots", {
      parse: required(ids),
      shown: campaign.slots.join(", "),
      hint: `Where it runs, with commas between. A new name makes a new slot. You have ${listed(slotIds, 8)}.`,
      autocapitalize: "none",
    }),
    starts: momentField("First day", campaign.starts),
    ends: momentField("Last day", campaign.ends),
    ...field("pacing", "Pacing", { parse: String, input: menu(PACINGS) }),
    ...field("max_impressions", "Impression cap", { ...COUNT, hint: "For the campaign's whole life." }),
    ...field("max_daily_impressions", "Daily impression cap", { ...COUNT, hint: "Starts afresh at midnight." }),
    ...field("cpc", "Price per click", AMOUNT),
    ...field("cpm", "Price per 1,000 impressions", AMOUNT),
    ...field("budget", "Budget", AMOUNT),
    ...field("priority", "Priority", {
      parse: optional(whole, 0),
      hint: "Only the highest present serves. Give house ads -1.",
    }),
    ...field("share", "Reserved share (%)", {
      parse: optional(percentage),
      shown: asPercentage(campaign.share),
      inputmode: "decimal",
      hint: "A sponsor gets this part of each slot, and no more.",
    }),
  };
}
