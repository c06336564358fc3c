// The sign-in screen. It only hides the page, so whatever was being typed there stays.

import { adminUrl, request } from "./api.js";

const WRONG_KEY = "That is not the admin key of this site. Check it and try again.";
const NO_COOKIE = "The key is right, but the browser did not keep the cookie. Allow it for this site.";

const screen = document.getElementById("sign-in");
const app = document.getElementById("app");
const form = screen.querySelector("form");
let pending;

function complain(message) {
  document.getElementById("key-error").textContent = message;
  form.key.ariaInvalid = message ? "true" : null;
  form.key.select();
  form.key.focus();
}

/** Resolves once the user has signed in. `again` says that the last sign-in did not hold. */
export function signIn({ again }) {
  pending ??= new Promise((resolve) => {
    const focused = document.activeElement;
    [app.hidden, screen.hidden] = [true, false];
    complain(again ? NO_COOKIE : "");
    form.onsubmit = async (event) => {
      event.preventDefault();
      try {
        await request("POST", adminUrl("session"), { key: form.key.value });
      } catch (error) {
        complain(error.status === 401 ? WRONG_KEY : error.message);
        return;
      }
      form.reset();
      [app.hidden, screen.hidden] = [false, true];
      focused.focus();
      pending = null;
      resolve();
    };
  });
  return pending;
}

export async function signOut() {
  await request("DELETE", adminUrl("session"));
  location.reload();
}

/** Show the frame around the pages, unless the sign-in screen is up. */
export function reveal() {
  app.hidden = !screen.hidden;
}
