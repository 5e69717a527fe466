// What a session waits for, and the forms that give it.

import { post } from "../api.js";
import { count, json } from "../lib/format.js";
import { useAction, useKept } from "../lib/loading.js";
import { Button, Icon, Problem } from "../ui/controls.js";
import { Code } from "../ui/data.js";
import { Field, FormButton } from "../ui/dialog.js";
import { html } from "../vendor/preact.min.js";
import { focusComposer } from "./composer.js";

const FORMS = { function_call: FunctionResult, mcp_approval_request: Approval, environment_connection: Executor };

export function RequiredActions({ live }) {
  if (live.session.status === "budget_reached") return html`<${Budget} live=${live} />`;
  return live.session.required_actions.map(
    (action) => html`<${FORMS[action.type]} key=${action.call_id ?? action.request_id} live=${live} action=${action} />`,
  );
}

function Request({ icon, title, error, buttons, children }) {
  return html`
    <section class="request" aria-label=${title}>
      <h2><${Icon} name=${icon} />${title}</h2>
      ${children}
      <${Problem} error=${error} />
      ${buttons && html`<footer>${buttons}</footer>`}
    </section>
  `;
}

function FunctionResult({ live, action: { turn_id, call_id, name, arguments: given } }) {
  const [text, setText] = useKept(`draft-${call_id}`, "");
  const { run, busy, error } = useAction();
  const answer = (result) => () =>
    run(async () => {
      await live.send({ type: "agent.session.input.tool_result", turn_id, call_id, ...result });
      setText("");
      focusComposer();
    });
  const buttons = html`
    <${Button} off=${busy} onClick=${answer({ success: false, error: text })}>Send as an error<//>
    <${Button} kind="primary" off=${busy} onClick=${answer({ success: true, output: text })}>Send result<//>
  `;
  return html`
    <${Request} icon="SquareFunction" title="The agent calls ${name}" error=${error} buttons=${buttons}>
      <${Code} text=${json(given)} />
      <${Field} as="textarea" label="Result" value=${text} onInput=${(event) => setText(event.target.value)} />
    <//>
  `;
}

function Approval({ live, action: { request_id, request } }) {
  const { run, busy, error } = useAction();
  const decide = (decision) => () =>
    run(async () => {
      const response = { type: "mcp_tool_call", decision };
      await live.send({ type: "agent.session.input.mcp_approval_request_result", request_id, response });
      focusComposer();
    });
  const buttons = html`
    <${Button} off=${busy} onClick=${decide("deny")}>Deny<//>
    <${Button} kind="primary" off=${busy} onClick=${decide("approve")}>Approve<//>
  `;
  return html`
    <${Request} icon="Plug" title="Allow ${request.server_label}.${request.name}?" error=${error} buttons=${buttons}>
      <${Code} text=${json(request.arguments)} />
    <//>
  `;
}

function Executor({ live: { session: { environment } } }) {
  return html`
    <${Request} icon="Terminal" title="The turn waits for its executor">
      <p>Run this on the machine that has <code>${environment.workspace_directory}</code>, with a token in <code>CODEX_API_KEY</code>.</p>
      <${Code} text="codex exec-server --remote ${environment.remote_url} --environment-id ${environment.id}" />
    <//>
  `;
}

function Budget({ live }) {
  const { limit, consumed } = live.session.spend_control;
  const raise = (fields) => post(live.path, { spend_control: { limit: Number(fields.get("limit")) } });
  const buttons = html`
    <${FormButton} text="Raise the limit" button=${{ kind: "primary" }} title="Raise the limit" onSubmit=${raise}>
      <${Field} label="New limit, in cents" name="limit" type="number" min=${consumed + 1} defaultValue=${consumed * 2} required />
    <//>
  `;
  return html`
    <${Request} icon="Gauge" title="The budget is used up" buttons=${buttons}>
      <p>The session has spent ${count(consumed, "cent")}, and its limit is ${limit}. Messages wait until that is raised.</p>
    <//>
  `;
}
