// The list of sessions with its search and filters, beside the open session or a new one.

import { joined } from "../lib/format.js";
import { LIVE, usePages } from "../lib/loading.js";
import { changeQuery, go, within } from "../lib/route.js";
import { SESSIONS } from "../lib/server.js";
import { NewSession } from "../session/new.js";
import { SessionPage } from "../session/page.js";
import { agentOf, Status, titleOf } from "../session/summary.js";
import { Button, Choice, Icon, LinkButton, Time } from "../ui/controls.js";
import { List, Panes } from "../ui/panes.js";
import { html, useEffect, useRef } from "../vendor/preact.min.js";

const ACTIVITIES = { "": "All", running: "Running", waiting: "Waiting", failed: "Failed" };
const TYPING_MS = 150;
const SESSION_ID = /\bsess_[0-9a-f]{32}\b/;

export function Sessions({ id, tab, part, query }) {
  return html`
    <${Panes} open=${id} list=${html`<${SessionList} current=${id} query=${query} />`}>
      ${id && id !== "new"
        ? html`<${SessionPage} key=${id} id=${id} tab=${tab} part=${part} />`
        : html`<${NewSession} key=${id} asked=${Boolean(id)} presets=${query} />`}
    <//>
  `;
}

const row = (session) => ({
  title: titleOf(session),
  detail: html`${joined(agentOf(session), " ")}<${Time} at=${session.last_active_at} />`,
  aside: html`<${Status} session=${session} unlessIdle />`,
});

function SessionList({ current, query: { q = "", activity = "", agent } }) {
  // `metadata[team]=search` filters by that pair, as in the API. The other words are searched for.
  const terms = q.split(/\s+/).map((term) => [term, /^(metadata\[.+?\])=(.*)$/.exec(term)]);
  const text = terms.flatMap(([term, pair]) => (pair ? [] : term)).join(" ").trim();
  const metadata = Object.fromEntries(terms.flatMap(([, pair]) => (pair ? [pair.slice(1)] : [])));
  const pages = usePages(SESSIONS, { query: text, activity, agent_id: agent, ...metadata }, LIVE);
  const create = html`<${LinkButton} kind="primary" icon="Plus" href=${within("new")} data-key="n" title="New session (N)">New<//>`;
  return html`
    <${List} title="Sessions" action=${create} pages=${pages} row=${row} current=${current}
      none=${q || activity || agent ? "No session matches." : "No sessions yet."}>
      <${Search} value=${q} />
      <${Choice} label="Show" options=${ACTIVITIES} value=${activity} onChange=${(activity) => changeQuery({ activity })} />
      ${agent && html`<${Button} icon="X" onClick=${() => changeQuery({ agent: "" })}>Only one agent's<//>`}
    <//>
  `;
}

/** An id that is pasted opens its session. */
function Search({ value }) {
  const field = useRef();
  const timer = useRef();
  useEffect(() => {
    if (document.activeElement !== field.current) field.current.value = value;
  }, [value]);
  useEffect(() => () => clearTimeout(timer.current), []);

  function onInput({ target }) {
    clearTimeout(timer.current);
    const [id] = SESSION_ID.exec(target.value) ?? [];
    if (!id) return (timer.current = setTimeout(() => changeQuery({ q: target.value }), TYPING_MS));
    target.value = "";
    go(`#/sessions/${id}`);
  }

  return html`
    <label class="search">
      <${Icon} name="Search" />
      <input ref=${field} type="search" aria-label="Search sessions" placeholder="Search, or paste an id"
        maxlength="200" data-key="/" onInput=${onInput} />
      <kbd>/</kbd>
    </label>
  `;
}
