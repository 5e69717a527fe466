// A session in a few words.

import { words } from "../lib/format.js";
import { Badge } from "../ui/controls.js";
import { html } from "../vendor/preact.min.js";

const NEEDS = {
  function_call: "Needs a result",
  mcp_approval_request: "Needs approval",
  environment_connection: "Needs its executor",
};

export const titleOf = (session) => session.x_agent_sandbox.title ?? "Untitled session";

export function agentOf({ agent, x_agent_sandbox: { adapter } }) {
  return agent.name ?? (agent.model === adapter ? adapter : `${adapter} · ${agent.model}`);
}

export function Status({ session, unlessIdle, ...rest }) {
  const failure = session.x_agent_sandbox.last_failure;
  const [status, text] = {
    in_progress: ["running", "Running"],
    requires_action: ["waiting", NEEDS[session.required_actions[0]?.type]],
    budget_reached: ["waiting", "Budget reached"],
    failed: ["failed", "Failed"],
    idle: failure ? ["failed", "Last turn failed"] : ["idle", "Idle"],
  }[session.status];
  if (unlessIdle && status === "idle") return null;
  return html`<${Badge} status=${status} title=${status === "failed" && failure ? words(failure) : null} ...${rest}>${text}<//>`;
}
