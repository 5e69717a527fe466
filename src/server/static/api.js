// The public API, as any client sees it. Paths are relative, so a proxy may add a prefix.

import { replaceToken, token } from "./token.js";

const RETRY_MS = 1000;

class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.lasting = status < 500 && status !== 429;
  }
}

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
  return new Refusal(response.status, message);
}

export const get = async (path) => (await request(path)).json();

let unanswered = null;

/** Sending the same thing again after a lost answer reuses its key, so it takes effect once. */
export async function post(path, value) {
  const body = JSON.stringify(value);
  if (unanswered?.path !== path || unanswered.body !== body) {
    unanswered = { path, body, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
  }
  const headers = { "Content-Type": "application/json", "Idempotency-Key": unanswered.key };
  const response = await request(path, { method: "POST", headers, body });
  unanswered = null;
  return response;
}

/** The first `count` entries of a list, and whether there are more. */
export async function list(path, count = Infinity) {
  const entries = [];
  let page;
  do {
    const query = new URLSearchParams({ limit: Math.min(100, count - entries.length) });
    if (page) query.set("after", page.last_id);
    page = await get(`${path}?${query}`);
    entries.push(...page.data);
  } while (page.has_more && entries.length < count);
  return { entries, more: page.has_more };
}

/**
 * Gives `onEvents` each event of a session once, from the first, until `signal` aborts.
 * `onProblem` gets what keeps the stream from flowing, and null when it flows again.
 */
export async function follow(path, { signal, onEvents, onProblem }) {
  let after = "0";
  while (!signal.aborted) {
    // A browser has six connections to a host, so a tab in the background gives its own back.
    if (document.hidden) await new Promise((wake) => onVisibilityChange(wake));
    const connection = new AbortController();
    onVisibilityChange(() => connection.abort(), connection.signal);
    const either = AbortSignal.any([signal, connection.signal]);
    try {
      const response = await request(`${path}/events?after=${after}`, { signal: either });
      onProblem(null);
      for await (const events of batches(response)) {
        after = events.at(-1).event_id;
        onEvents(events);
      }
    } catch (error) {
      if (either.aborted) continue;
      if (error.lasting) return onProblem(error.message);
      const cause = error instanceof Refusal ? error.message : "The connection was lost.";
      onProblem(`${cause} Reconnecting…`);
      await new Promise((wake) => setTimeout(wake, RETRY_MS));
    } finally {
      connection.abort();
    }
  }
}

function onVisibilityChange(listener, signal) {
  document.addEventListener("visibilitychange", listener, { once: true, signal });
}

/** `EventSource` cannot send a header. This server writes each event's data on one line. */
async function* batches(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let partial = "";
  for (let read; !(read = await reader.read()).done; ) {
    const lines = (partial + read.value).split("\n");
    partial = lines.pop();
    const data = lines.filter((line) => line.startsWith("data:"));
    if (data.length) yield data.map((line) => JSON.parse(line.slice("data:".length)));
  }
}
