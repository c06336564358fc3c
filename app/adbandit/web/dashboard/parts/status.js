// The buttons that stop and start a campaign.

import { Action } from "../action.js";
import { Failure } from "../api.js";
import { edit } from "../editing.js";
import { button } from "./widgets.js";

/** Returns the outcome's element, and `buttons(campaign)`. Calls `changed` after each try. */
export function statusControls(changed) {
  const action = new Action();

  /** Only archiving is wanted whatever somebody else has done since the page was drawn. */
  const setter = (shown, status) => async () => {
    const plan = (held) => {
      if (held.status === status) return {};
      if (held.status === shown.status || status === "archived") return { status };
      throw new Failure(`somebody else has just made it ${held.status}`);
    };
    await action.run({ failed: "Nothing was changed." }, async () => void (await edit(`campaigns/${shown.id}`, plan)));
    changed();
  };

  /** Each keeps its place and its meaning, so pressing one twice cannot undo the first press. */
  const buttons = (campaign) =>
    [
      ["Resume", "active", campaign.status !== "active"],
      ["Pause", "paused", campaign.status === "active"],
      ["Archive", "archived", campaign.status !== "archived"],
    ].map(([text, status, possible]) =>
      button(text, possible && setter(campaign, status), { "aria-disabled": String(!possible) }),
    );

  const restore = (campaign) => button("Restore paused", setter(campaign, "paused"), { class: "button edits" });
  return { outcome: action.outcome, buttons, restore };
}
