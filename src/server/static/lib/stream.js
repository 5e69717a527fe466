// A session's event stream, resumed for as long as it is wanted.

import { Refusal, request } from "../api.js";

const RETRY_MS = 1000;

export const pause = () => new Promise((wake) => setTimeout(wake, RETRY_MS));

/**
 * Gives `onEvents` each event behind `after` once, until `signal` aborts.
 * `onProblem` gets the error that keeps the stream from flowing, and null when it flows again.
 */
export async function follow(path, { after, signal, onEvents, onProblem }) {
  while (!signal.aborted) {
    // A browser has six connections to a host, so a tab in the background gives its own back.
    if (document.hidden) await new Promise((wake) => onVisibilityChange(wake));
    const connection = new AbortController();
    onVisibilityChange(() => connection.abort(), connection.signal);
    const either = AbortSignal.any([signal, connection.signal]);
    try {
      const response = await request(`${path}/events?after=${after}`, { signal: either });
      onProblem(null);
      const before = after;
      for await (const events of batches(response)) {
        after = events.at(-1).event_id;
        onEvents(events);
      }
      if (after === before) await pause(); // or a proxy that ends each stream at once is flooded
    } catch (error) {
      if (either.aborted) continue;
      if (error.lasting) return onProblem(error);
      const cause = error instanceof Refusal ? error.message : "The connection was lost.";
      onProblem(new Error(`${cause} Reconnecting…`));
      await pause();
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
    const lines = read.value.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop();
    const data = lines.filter((line) => line.startsWith("data:"));
    if (data.length) yield data.map((line) => JSON.parse(line.slice("data:".length)));
  }
}
