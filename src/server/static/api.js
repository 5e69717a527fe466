// The public API, as any client sees it. Paths are relative, so a proxy may add a prefix.

import { replaceToken, token } from "./token.js";

/** An answer that is not a success. Asking again cannot help if it is `lasting`. */
export class Refusal extends Error {
  constructor(status, message, code) {
    super(message);
    this.code = code;
    this.lasting = status < 500 && status !== 429;
  }
}

/** Fires `change` when this page has changed something on the server, or has heard of a change. */
export const changes = new EventTarget();
export const announceChange = () => changes.dispatchEvent(new Event("change"));

export async function request(path, { headers, ...options } = {}) {
  for (;;) {
    const sent = token();
    const response = await fetch(path, {
      ...options,
      headers: { ...headers, ...(sent && { "X-Access-Token": sent }) },
      cache: "no-store",
    }).catch((cause) => {
      throw new Error("The server cannot be reached.", { cause });
    });
    if (response.ok) return response;
    if (response.status !== 401) throw await refusal(response);
    await replaceToken(sent);
  }
}

async function refusal(response) {
  // A proxy's error page is not ours, and not JSON.
  const body = await response.json().catch(() => null);
  const message = body?.error?.message ?? `The server answered ${response.status}.`;
  return new Refusal(response.status, message, body?.error?.code);
}

/** Parameters that are empty are left out. */
export function withQuery(path, parameters) {
  const given = Object.entries(parameters).filter(([, value]) => (value ?? "") !== "");
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export const get = async (path, query = {}) => (await request(withQuery(path, query))).json();

let unanswered = null;

/** Sending the same thing again after a lost answer reuses its key, so it takes effect once. */
export async function post(path, value = {}, { method = "POST", headers } = {}) {
  const body = JSON.stringify(value);
  const whole = JSON.stringify([path, headers]) + body;
  if (unanswered?.whole !== whole) {
    unanswered = { whole, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
  }
  headers = { ...headers, "Content-Type": "application/json", "Idempotency-Key": unanswered.key };
  const text = await (await request(path, { method, headers, body })).text();
  unanswered = null;
  announceChange();
  return text ? JSON.parse(text) : null;
}

export async function remove(path) {
  await request(path, { method: "DELETE" });
}
