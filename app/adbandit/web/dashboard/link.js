// A sponsor's link, `sponsor#KEY`. It needs no session, so it leaves the publisher's own alone.

const NAME = "adbandit-link";

export const isSponsorLink = location.pathname.endsWith("/sponsor");
export const keyInAddress = () => isSponsorLink && location.hash.match(/^#(adb_\w*)/)?.[1];

/** A browser that refuses storage still opens the link, but cannot reload it. */
function inStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

export const linkKey = keyInAddress() || (isSponsorLink && inStorage((storage) => storage.getItem(NAME)));
export const forgetLink = () => inStorage((storage) => storage.removeItem(NAME));

if (keyInAddress()) {
  inStorage((storage) => storage.setItem(NAME, linkKey));
  // The address is seen over shoulders, and printed on statements.
  history.replaceState(null, "", "#/");
}
