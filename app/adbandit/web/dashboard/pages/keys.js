// The named keys: making one, showing it once, and revoking it.

import { Action, BRIEFLY, confirmed } from "../action.js";
import { Failure, call, get } from "../api.js";
import { dayOf, moment } from "../dates.js";
import { h } from "../dom.js";
import { fieldsFor, grid } from "../forms/field.js";
import { TEXT, oneOf } from "../forms/kinds.js";
import { Listing } from "../parts/listing.js";
import { button, card, heading, named, table } from "../parts/widgets.js";
import { advertisersOf, sentence } from "../words.js";

const ROLES = {
  viewer: "Viewer: reads",
  editor: "Editor: everything but keys",
  admin: "Admin: everything",
  advertiser: "Advertiser: a link to their own results",
  tracker: "Tracker: only sends conversions",
};

const specs = (advertisers) => ({
  name: { label: "Name", kind: TEXT, required: true, hint: "Who or what it is for. The history of changes shows it." },
  role: { label: "Role", kind: oneOf(ROLES), blank: "viewer" },
  advertiser: {
    label: "Advertiser",
    kind: oneOf(Object.fromEntries(advertisers.map((name) => [name, name]))),
    blank: advertisers[0],
    hint: advertisers.length ? "They see the campaigns with this advertiser." : "First give a campaign an advertiser.",
  },
});

function shownOnce({ name, role }, key, site) {
  const isLink = role === "advertiser";
  const label = isLink ? "Sponsor's link" : "New key";
  const value = isLink ? new URL(`sponsor#${key}`, site ? `${site.replace(/\/$/, "")}/` : location).href : key;
  const input = h("input", { readonly: true, value, "aria-label": label, onfocus: () => input.select() });
  const lead = h("p", h("strong", `${label} for ${name}. `), "Copy it now: it is not shown again.");
  return h("div", { class: "notice stack", role: "status" }, lead, input);
}

export async function keysPage(page, _, { timezone }) {
  const [campaigns, setup] = await Promise.all([get("campaigns"), get("dashboard/setup")]);
  const [creating, revoking] = [new Action(), new Action()];
  const fields = fieldsFor(specs(advertisersOf(campaigns)), {});
  const listing = new Listing(page.view, "Search keys");
  const issued = h("div");

  const followRole = () => (fields.advertiser.element.hidden = fields.role.value !== "advertiser");
  fields.role.input.addEventListener("input", followRole);
  followRole();

  const create = async () => {
    const grant = { name: fields.name.read(), role: fields.role.read() };
    if (grant.role === "advertiser") grant.advertiser = fields.advertiser.read();
    if (!grant.name) throw new Failure("give it a name");
    const { body } = await call("POST", "keys", { ...BRIEFLY, body: grant }).catch((error) => {
      for (const { field, cause } of error.problems ?? []) fields[field]?.complain(sentence(cause));
      throw error.problems?.length ? new Failure("correct the marked fields") : error;
    });
    fields.name.show(null);
    issued.replaceChildren(shownOnce(grant, body.key, setup.public_url));
    issued.querySelector("input").focus();
    await page.refresh();
  };
  const onsubmit = (event) => {
    event.preventDefault();
    creating.run({ doing: "Creating…", failed: "There is no new key to show." }, create);
  };

  const revoke = ({ id, name }) =>
    confirm(`Revoke the key “${name}”? It stops working at once. This cannot be undone.`) &&
    revoking.run({ doing: "Revoking…", failed: "Not revoked." }, async () => {
      const isGone = async () => !(await call("GET", "keys", BRIEFLY)).body.some((key) => key.id === id);
      await confirmed(() => call("DELETE", `keys/${id}`, BRIEFLY), isGone);
      issued.replaceChildren();
      page.refresh();
      return `“${name}” is revoked.`;
    });
  const columns = [
    ["Name", (key) => named(key.name, null, key.id)],
    ["Role", (key) => h("bdi", key.role, key.advertiser && `: ${key.advertiser}`), "wide"],
    ["Created", (key) => moment(dayOf(key.created_at, timezone))],
    ["Action", (key) => button("Revoke", () => revoke(key), { "aria-label": `Revoke ${key.name}` }), "number"],
  ];

  const submit = h("div", { class: "row" }, h("button", { class: "button primary" }, "Create key"), creating.outcome);
  page.show(
    "Keys",
    heading("Keys", { below: "Let in a colleague, a program or a sponsor, without the root key." }),
    card("Create a key", {}, h("form", { class: "stack", onsubmit }, grid(fields, "name", "role", "advertiser"), submit), issued),
    card("Keys in force", { actions: listing.search }, revoking.outcome, listing.body),
  );
  await page.live(
    () => get("keys"),
    (keys) => {
      const found = listing.matching(keys, (key) => [key.name, key.role, key.advertiser].join(" "));
      listing.show(found.length, table(columns, listing.pageOf(found), (key) => key.id));
    },
  );
}
