// The agents that a session's CLI started, each with its own conversation.

import { textOf, tokens } from "../lib/format.js";
import { LIVE, usePages } from "../lib/loading.js";
import { Badge, Empty, Pager, Problem, Time } from "../ui/controls.js";
import { html, useState } from "../vendor/preact.min.js";
import { ItemPages } from "./items.js";

export function Subagents({ live, part }) {
  const options = live.isBusy ? LIVE : {}; // their items are not in the session's stream
  const pages = usePages(`${live.path}/subagents`, { order: "asc" }, options);
  const entry = (subagent) => html`
    <${Subagent} key=${subagent.id} live=${live} subagent=${subagent} options=${options}
      chosen=${subagent.id === part || pages.entries.length === 1} />
  `;
  return html`
    <div class="body narrow">
      <${Problem} error=${pages.error} />
      ${pages.entries?.length === 0 && html`<${Empty} icon="GitFork" title="No sub-agents">The agent has handed no work to others.<//>`}
      <div class="timelines">${pages.entries?.map(entry)}</div>
      <${Pager} pages=${pages} />
    </div>
  `;
}

function Subagent({ live, subagent, options, chosen }) {
  const [open, setOpen] = useState(chosen);
  const path = `${live.path}/subagents/${encodeURIComponent(subagent.id)}/items`;
  return html`
    <details class="timeline subagent" open=${open} onToggle=${(event) => setOpen(event.target.open)}>
      <summary>
        <div>
          <strong>${textOf(subagent.instructions) || subagent.id}</strong>
          <small>
            <${Badge} status=${subagent.status === "closed" ? "closed" : "open"} />
            <span>${subagent.name}</span><span>${tokens(subagent.usage)}</span><${Time} at=${subagent.opened_at} />
          </small>
        </div>
      </summary>
      ${open && html`<div class="inside"><${ItemPages} path=${path} session=${live.session} options=${options} /></div>`}
    </details>
  `;
}
