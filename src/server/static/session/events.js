// A session's raw events, a stretch at a time.

import { count, json } from "../lib/format.js";
import { useGet } from "../lib/loading.js";
import { useFollowing } from "../lib/scrolling.js";
import { follow } from "../lib/stream.js";
import { Button, Problem } from "../ui/controls.js";
import { Code } from "../ui/data.js";
import { html, useEffect, useState } from "../vendor/preact.min.js";

const STRETCH = 300;

const numberOf = (event) => Number(event.event_id.slice("evt_".length));

/** The stretch that follows the event `start`, or with null the latest events as they come. */
function useEvents(path, start) {
  const position = useGet(start === null ? `${path}/position` : null, { once: true });
  const after = start ?? (position.data && Math.max(0, position.data.last_event - STRETCH));
  const [events, setEvents] = useState([]);
  const [problem, setProblem] = useState(null);
  useEffect(() => {
    setEvents([]);
    if (after === undefined) return;
    const life = new AbortController();
    function onEvents(batch) {
      const wanted = start === null ? batch : batch.filter((event) => numberOf(event) <= start + STRETCH);
      setEvents((events) => [...events, ...wanted].slice(-STRETCH));
      if (wanted.length < batch.length) life.abort();
    }
    follow(path, { after, signal: life.signal, onEvents, onProblem: setProblem });
    return () => life.abort();
  }, [start, after]);
  return { events, problem: problem ?? position.error };
}

export function Events({ live }) {
  const [start, setStart] = useState(null);
  const [filter, setFilter] = useState("");
  const { events, problem } = useEvents(live.path, start);
  const { pane, toEnd } = useFollowing(true);
  const before = events.length ? numberOf(events[0]) - 1 : 0;
  const wanted = filter.toLowerCase();
  const shown = wanted ? events.filter((event) => JSON.stringify(event).toLowerCase().includes(wanted)) : events;
  return html`
    <div class="toolbar">
      <input type="search" aria-label="Filter events" placeholder="Filter these events" onInput=${(event) => setFilter(event.target.value)} />
      <small>${count(shown.length, "event")}</small>
      <${Button} off=${!before} onClick=${() => setStart(0)}>First<//>
      <${Button} off=${!before} onClick=${() => setStart(Math.max(0, before - STRETCH))}>Earlier<//>
      <${Button} off=${start === null || events.length < STRETCH} onClick=${() => setStart(start + STRETCH)}>Later<//>
      <${Button} off=${start === null} onClick=${() => (setStart(null), toEnd())}>Live<//>
    </div>
    <${Problem} error=${!live.problem && problem} />
    <div class="events" ref=${pane}><div>${shown.map((event) => html`<${Event} key=${event.event_id} event=${event} />`)}</div></div>
  `;
}

function Event({ event }) {
  const [open, setOpen] = useState(false);
  const gist = event.delta ?? event.text ?? event.error?.message ?? event.item?.command ?? event.item?.type ?? "";
  return html`
    <details onToggle=${({ target }) => setOpen(target.open)}>
      <summary><small>${numberOf(event)}</small><code>${event.type}</code><span>${gist.slice(0, 200)}</span></summary>
      ${open && html`<${Code} text=${json(event)} />`}
    </details>
  `;
}
