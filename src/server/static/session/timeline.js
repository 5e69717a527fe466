// Where each turn's time and tokens went.

import { compact, count, duration, joined, sum, tokens } from "../lib/format.js";
import { LIVE, usePages } from "../lib/loading.js";
import { within } from "../lib/route.js";
import { Legend, Stack } from "../ui/charts.js";
import { Badge, Empty, LinkButton, Pager, Problem, Time } from "../ui/controls.js";
import { html, useState } from "../vendor/preact.min.js";
import { ItemPages } from "./items.js";

const TIME = { queued: "Queued", model: "Model and CLI", command: "Commands", tool: "Tools", subagent: "Sub-agents", caller: "Your functions" };

const timeParts = (seconds) => Object.entries(TIME).map(([kind, label]) => ({ kind, label, value: seconds[kind] }));
const length = ({ seconds }) => sum(Object.values(seconds), Number);

function tokenParts(usage) {
  if (!usage) return [];
  const [cached, reasoning] = [usage.input_tokens_details.cached_tokens, usage.output_tokens_details.reasoning_tokens];
  return [
    { kind: "cached", label: "Cached input", value: cached },
    { kind: "input", label: "Input", value: usage.input_tokens - cached },
    { kind: "reasoned", label: "Reasoning", value: reasoning },
    { kind: "written", label: "Output", value: usage.output_tokens - reasoning },
  ];
}

export function Timeline({ live, part }) {
  if (!part) return html`<${Turns} live=${live} />`;
  return html`
    <div class="body narrow">
      <${LinkButton} icon="ArrowLeft" href=${within(live.session.id, "timeline")}>All turns<//>
      <${ItemPages} key=${part} path="${live.path}/turns/${part}/items" session=${live.session} />
    </div>
  `;
}

function Turns({ live }) {
  const pages = usePages(`${live.path}/timeline`, { limit: 20 }, live.isBusy ? LIVE : {});
  const entries = pages.entries ?? [];
  const most = {
    seconds: Math.max(...entries.map(length)),
    tokens: Math.max(...entries.map(({ turn }) => turn.usage?.total_tokens ?? 0)),
  };
  return html`
    <div class="body">
      <${Problem} error=${pages.error} />
      ${pages.entries?.length === 0 && html`<${Empty} icon="Clock" title="No turns yet" />`}
      <div class="timelines">
        ${entries.map((entry, index) => html`<${Turn} key=${entry.id} entry=${entry} most=${most} first=${index === 0} />`)}
      </div>
      <${Pager} pages=${pages} />
    </div>
  `;
}

function Turn({ entry, most, first }) {
  const { turn, title, seconds, spans, span_count } = entry;
  const [open, setOpen] = useState(first);
  const total = length(entry);
  const share = (value) => `${(100 * value) / total}%`;
  const span = ({ kind, label, offset, seconds }) => html`
    <code title=${label}>${label}</code>
    <div class="track"><i class=${kind} style=${{ marginLeft: share(offset), width: share(seconds) }} /></div>
    <small>${duration(seconds)}</small>
  `;
  return html`
    <details class="timeline" open=${open} onToggle=${(event) => setOpen(event.target.open)}>
      <summary>
        <div><strong>${title ?? "A turn"}</strong><small><${Badge} status=${turn.status} /> <${Time} at=${turn.created_at} /></small></div>
        <div><${Stack} parts=${timeParts(seconds)} most=${most.seconds} /><small>${duration(total)}</small></div>
        <div><${Stack} parts=${tokenParts(turn.usage)} most=${most.tokens} /><small>${tokens(turn.usage) ?? "No tokens reported"}</small></div>
      </summary>
      ${open && html`
        <div class="inside">
          <${Legend} parts=${timeParts(seconds)} format=${duration} />
          <${Legend} parts=${tokenParts(turn.usage)} format=${compact} />
          ${spans.length > 0 && html`<div class="waterfall">${spans.map(span)}</div>`}
          <small>
            ${joined(span_count > spans.length ? `The ${spans.length} longest of ${count(span_count, "call")}` : count(span_count, "call"), " ")}
            <a href=${within(turn.session_id, "timeline", turn.id)}>Read this turn</a>
          </small>
        </div>
      `}
    </details>
  `;
}
