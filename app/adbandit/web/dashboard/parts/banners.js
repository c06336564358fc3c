// Ads' images and sizes, and whether a slot takes them.

import { listed } from "../words.js";

// The IAB's fixed sizes, and the other banners in common use.
export const USUAL_SIZES = [
  ...["300x250", "728x90", "160x600", "320x50", "300x600", "970x250", "320x100"],
  ...["336x280", "970x90", "468x60", "300x50", "120x600", "250x250", "300x1050"],
];

export const dimensions = (size) => size.split("x").map(Number);

/** An uploaded image is named from the service's root, which may be behind a path prefix. */
export const imageAddress = (url) => url?.replace(/^\/(?=images\/)/, "");

/** Why none of an ad's slots takes it, or nothing if one does. `slots` has their settings by id. */
export function misfit(ad, campaignSlots, slots) {
  const ids = ad.slots ?? campaignSlots;
  const sizesOf = (id) => slots.get(id)?.sizes;
  if (!ids.length || ids.some((id) => sizesOf(id)?.includes(ad.size ?? "card") ?? true)) return "";
  const takes = ids.map((id) => `${id} takes ${sizesOf(id).join(" or ")}`);
  return `${ad.size ? `A ${ad.size} banner` : "A card"} fits none of its slots: ${listed(takes)}.`;
}
