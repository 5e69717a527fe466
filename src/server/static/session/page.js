// One session: its heading, and a tab for each view of it.

import { tokens } from "../lib/format.js";
import { within } from "../lib/route.js";
import { Badge, CopyButton, Id, Problem } from "../ui/controls.js";
import { DeleteButton } from "../ui/dialog.js";
import { Heading } from "../ui/panes.js";
import { html } from "../vendor/preact.min.js";
import { Conversation } from "./conversation.js";
import { Details } from "./details.js";
import { Events } from "./events.js";
import { Artifacts, Files } from "./files.js";
import { useLiveSession } from "./live.js";
import { Subagents } from "./subagents.js";
import { agentOf, Status, titleOf } from "./summary.js";
import { Timeline } from "./timeline.js";

const TABS = new Map([
  ["", ["Conversation", Conversation]],
  ["timeline", ["Timeline", Timeline]],
  ["files", ["Files", Files]],
  ["artifacts", ["Artifacts", Artifacts]],
  ["subagents", ["Sub-agents", Subagents]],
  ["events", ["Events", Events]],
  ["details", ["Details", Details]],
]);

export function SessionPage({ id, tab, part }) {
  const live = useLiveSession(id);
  const { session, deleted } = live;
  if (!session) {
    return html`<${Heading} title="Session"><${Id} id=${id} /><//><${Problem} error=${live.problem} />`;
  }
  const current = TABS.has(tab) ? tab : "";
  const [, View] = TABS.get(current);
  const link = ([name, [label]]) => html`<a href=${within(id, name)} aria-current=${name === current ? "page" : null}>${label}</a>`;
  const badge = deleted ? html`<${Badge} role="status" status="deleted" />` : html`<${Status} role="status" session=${session} />`;
  const actions = html`
    <${CopyButton} icon="Link" label="Copy a link to this session" text=${new URL(`#/sessions/${id}`, location).href} />
    <${DeleteButton} noun="session" path=${live.path} then=${within()}>
      Its agent is stopped, and its conversation, its artifacts and a workspace made for it are removed.
    <//>
  `;
  return html`
    <${Heading} title=${titleOf(session)} badge=${badge} actions=${!deleted && actions}>
      <span>${agentOf(session)}</span>${session.usage && html`<span>${tokens(session.usage)}</span>`}<${Id} id=${id} />
    <//>
    <nav class="tabs" aria-label="Views of the session">${[...TABS].map(link)}</nav>
    <${Problem} error=${deleted ? { message: `This session was deleted. ${live.problem.message}` } : live.problem} />
    <${View} live=${live} part=${part} />
  `;
}
