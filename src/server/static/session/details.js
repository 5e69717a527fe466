// What a session was made with.

import { moment, textOf } from "../lib/format.js";
import { useGet } from "../lib/loading.js";
import { agentFacts } from "../screens/agents.js";
import { Id } from "../ui/controls.js";
import { chips, Facts, linkTo, pairs, Raw, Section } from "../ui/data.js";
import { html } from "../vendor/preact.min.js";

export function Details({ live }) {
  const session = useGet(live.path).data ?? live.session; // no event tells of new metadata
  const { environment, usage, outcome, spend_control: spend, x_agent_sandbox: marker } = session;
  const facts = {
    Id: html`<${Id} id=${session.id} />`,
    Created: moment(session.created_at),
    "Last active": moment(session.last_active_at),
    Metadata: pairs(session.metadata),
    Environment: linkTo("environments", environment.id) ?? "None: no shell and no files",
    Directory: environment.workspace_directory,
    Vaults: session.vault_ids.map((id) => linkTo("vaults", id)),
    Tokens: usage && `${usage.input_tokens.toLocaleString("en")} in, ${usage.output_tokens.toLocaleString("en")} out`,
    Budget: spend.limit && `${spend.consumed} of ${spend.limit} cents`,
    Expires: session.expires_after && `after ${session.expires_after.minutes} idle minutes`,
    Rubric: outcome && textOf(outcome.input),
    "Unlike the hosted API": chips(marker.differences),
  };
  const saved = marker.differences.includes("snapshot_at_session_start");
  return html`
    <div class="body">
      <${Section} title="Session"><${Facts} facts=${facts} /><//>
      <${Section} title="Agent">
        <${Facts} facts=${{ "Copied from": saved && linkTo("agents", session.agent.id), ...agentFacts(session.agent) }} />
      <//>
      <${Raw} value=${session} />
    </div>
  `;
}
