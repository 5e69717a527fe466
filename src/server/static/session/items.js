// How each kind of item looks. `streamed` is the text so far of one that is in progress.

import { duration, joined, json, textOf } from "../lib/format.js";
import { usePages } from "../lib/loading.js";
import { within } from "../lib/route.js";
import { CopyButton, Icon, Pager, Problem } from "../ui/controls.js";
import { Diff, DiffSize } from "../ui/diff.js";
import { Markdown } from "../ui/markdown.js";
import { Terminal } from "../ui/terminal.js";
import { Component, html, useState } from "../vendor/preact.min.js";
import { fileChanges } from "./changes.js";

const STATES = { in_progress: "running", incomplete: "cut short", failed: "failed" };
const SUBAGENT_CALLS = {
  create_subagent_call: "Started a sub-agent",
  send_subagent_input_call: "Wrote to a sub-agent",
  wait_for_subagents_call: "Waited for sub-agents",
  resume_subagent_call: "Resumed a sub-agent",
  interrupt_subagent_call: "Interrupted a sub-agent",
  close_subagent_call: "Closed a sub-agent",
};
const VIEWS = {
  message: Message,
  reasoning: Reasoning,
  command_execution: Command,
  function_call: FunctionCall,
  function_call_output: FunctionOutput,
  mcp_call: McpCall,
  web_search_call: WebSearch,
  ...Object.fromEntries(Object.keys(SUBAGENT_CALLS).map((type) => [type, SubagentCall])),
};

/** The API calls the default workspace `/workspace`. Only a command `among` the items has its real path. */
export function Items({ items, session, among = items }) {
  const directory = among.find((item) => item.cwd)?.cwd ?? session.environment.workspace_directory;
  return items.map((item) => html`<${Item} key=${item.id} item=${item} session=${session} directory=${directory} />`);
}

/** The list of items at `path`, from its start. */
export function ItemPages({ path, session, options }) {
  const pages = usePages(path, { order: "asc", limit: 100 }, options);
  return html`
    <div class="turn">
      <${Problem} error=${pages.error} /><${Items} items=${pages.entries ?? []} session=${session} /><${Pager} pages=${pages} />
    </div>
  `;
}

/** Drawn again only when it has changed. One that cannot be drawn shows as JSON, and spoils no other. */
class Item extends Component {
  static getDerivedStateFromError = () => ({ broken: true });

  shouldComponentUpdate({ item, directory }, { broken }) {
    return item !== this.props.item || directory !== this.props.directory || broken !== this.state.broken;
  }

  render(props, { broken }) {
    return html`<${(!broken && VIEWS[props.item.type]) || Unknown} ...${props} />`;
  }
}

export function UserMessage({ content }) {
  return html`<div class="message user">${textOf(content)}${images(content)}</div>`;
}

function images(parts) {
  const inline = Array.isArray(parts) ? parts.filter((part) => part.image_url?.startsWith("data:")) : [];
  return inline.map((part) => html`<img src=${part.image_url} alt="An attached image" />`);
}

function Message({ item }) {
  if (item.role === "user") return html`<${UserMessage} content=${item.content} />`;
  const text = item.streamed ?? textOf(item.content);
  return html`
    <div class="message assistant">
      <${Markdown} text=${text} />
      ${item.status === "incomplete" && html`<small>Cut short</small>`}
      ${item.status !== "in_progress" && html`<${CopyButton} text=${text} label="Copy the answer" />`}
    </div>
  `;
}

function Reasoning({ item }) {
  const text = item.streamed ?? textOf(item.summary);
  return text && html`<div class="reasoning"><${Icon} name="Brain" /><${Markdown} text=${text} /></div>`;
}

function Command({ item }) {
  const text = item.streamed ?? item.output ?? "";
  const state = item.exit_code ? `exit ${item.exit_code}` : STATES[item.status];
  const note = joined(state, item.duration_ms > 0 && duration(item.duration_ms / 1000));
  return html`
    <${Card} item=${item} icon="Terminal" subject=${item.command} note=${note} open>
      ${text && html`<${Terminal} text=${text} live=${item.status === "in_progress"} />`}
    <//>
  `;
}

function FunctionCall({ item, directory }) {
  const native = item.x_agent_sandbox.differences.includes("native_tool");
  const changes = native && fileChanges(item, directory);
  if (changes) {
    return changes.map(({ verb, paths, lines }) => html`
      <${Card} item=${item} icon="FilePen" verb=${verb} subject=${paths.join(" → ")} open
        note=${STATES[item.status] ?? html`<${DiffSize} lines=${lines} />`}>
        <${Diff} lines=${lines} />
      <//>
    `);
  }
  if (native && item.name === "context_compaction") return html`<div class="aside">The conversation so far was summarised.</div>`;
  return html`
    <${Card} item=${item} icon=${native ? "Wrench" : "SquareFunction"} verb="Called" subject=${call(item.name, item.arguments)}>
      ${block(json(item.arguments))}
    <//>
  `;
}

function FunctionOutput({ item }) {
  const text = [item.error, textOf(item.output)].filter(Boolean).join("\n");
  return html`<${Card} item=${item} icon="SquareFunction" verb="Result" subject=${glimpse(text)}>${block(text)}${images(item.output)}<//>`;
}

function McpCall({ item }) {
  return html`
    <${Card} item=${item} icon="Plug" verb="Called" subject=${call(`${item.server_label}.${item.name}`, item.arguments)}>
      ${block(json(item.arguments))}${block(item.error ?? item.output)}
    <//>
  `;
}

function WebSearch({ item }) {
  return html`<${Card} item=${item} icon="Globe" verb="Searched" subject=${item.action.query} />`;
}

function SubagentCall({ item, session }) {
  const text = textOf(item.content);
  const [id] = item.recipient_agent_ids ?? [item.recipient_agent_id];
  return html`
    <${Card} item=${item} icon="GitFork" verb=${SUBAGENT_CALLS[item.type]} subject=${glimpse(text)}>
      ${block(text)}<a class="more" href=${within(session.id, "subagents", id)}>See the sub-agent's work</a>
    <//>
  `;
}

function Unknown({ item }) {
  return html`<${Card} item=${item} icon="Wrench" verb=${item.type}>${block(json(item))}<//>`;
}

const glimpse = (text) => (text.length > 100 ? `${text.slice(0, 100)}…` : text).replaceAll("\n", " ");
const call = (name, given) => `${name} ${glimpse(JSON.stringify(given ?? {}))}`;
const block = (text) => text && html`<${Terminal} text=${text} />`;

/** Its body is drawn only while it is open. A failure opens it, unless the reader has chosen. */
function Card({ item, icon, verb, subject, note = STATES[item.status], open, children }) {
  const [chosen, choose] = useState();
  const isOpen = chosen ?? (open || item.status === "failed");

  function toggle(event) {
    event.preventDefault();
    if (getSelection().isCollapsed || !event.detail) choose(!isOpen); // a command can be selected
  }

  return html`
    <details class="card ${item.status}" open=${isOpen}>
      <summary onClick=${toggle}>
        <${Icon} name=${icon} />${verb && html`<span>${verb}</span>`}<code>${subject}</code><small>${note}</small>
      </summary>
      ${isOpen && children}
    </details>
  `;
}
