// Calls to the admin API. Paths are relative to the page, so any path prefix works.

const PATIENCE_MS = 60_000;

export class ApiError extends Error {
  /** `status` is 0 when there was no answer. `problems` is a list of `{field, cause}`. */
  constructor(status, { detail, problems = [] }) {
    super(detail);
    this.status = status;
    this.problems = problems;
  }
}

let signIn;
let signIns = 0;

/** A call that meets a 401 waits for `ask` and is sent again, so an expired session loses nothing. */
export function onSignInNeeded(ask) {
  signIn = ask;
}

export function adminUrl(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value);
  return `admin/${path}${given.length ? "?" : ""}${new URLSearchParams(given)}`;
}

export async function request(method, url, body) {
  const response = await fetch(url, {
    method,
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(PATIENCE_MS),
  }).catch(() => {
    throw new ApiError(0, { detail: "The service cannot be reached" });
  });
  if (response.ok) return response.status === 204 ? null : response.json();
  const fromProxy = () => ({ detail: `The service answered with status ${response.status}` });
  throw new ApiError(response.status, await response.json().catch(fromProxy));
}

async function signedIn(method, url, body) {
  for (let attempt = 0; ; attempt++) {
    const signInsWhenSent = signIns;
    try {
      return await request(method, url, body);
    } catch (error) {
      if (error.status !== 401) throw error;
      // A slow refusal may be of a call that was sent before the user signed in.
      if (signIns !== signInsWhenSent) continue;
      await signIn({ again: attempt > 0 });
      signIns = signInsWhenSent + 1;
    }
  }
}

export const get = (path, query) => signedIn("GET", adminUrl(path, query));
export const send = (method, path, body) => signedIn(method, adminUrl(path), body);
