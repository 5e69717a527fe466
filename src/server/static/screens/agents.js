// Saved agents.

import { post } from "../api.js";
import { joined, json, moment } from "../lib/format.js";
import { useGet } from "../lib/loading.js";
import { go } from "../lib/route.js";
import { AGENTS } from "../lib/server.js";
import { LinkButton } from "../ui/controls.js";
import { chips, Code, Facts, pairs, Raw } from "../ui/data.js";
import { DeleteButton, Field, FormButton } from "../ui/dialog.js";
import { Resources } from "../ui/panes.js";
import { html } from "../vendor/preact.min.js";

export function Agents(route) {
  const row = ({ name, model, tools, x_agent_sandbox: { adapter } }) => ({
    title: name ?? "Unnamed agent",
    detail: joined(adapter, model !== adapter && model, tools.map(toolName).join(", ")),
  });
  const actions = (agent, path) => html`
    <${LinkButton} kind="primary" icon="Play" href="#/sessions/new?with=${agent.id}">Start a session<//>
    <${AgentForm} agent=${agent} path=${path} title="Edit agent" button=${{ icon: "Pencil", label: "Edit agent", kind: "quiet" }} />
    <${DeleteButton} noun="agent" path=${path} then="#/agents">Its sessions stay as they are.<//>
  `;
  return html`
    <${Resources} title="Agents" icon="Bot" path=${AGENTS} route=${route} row=${row} actions=${actions} Entry=${Agent}
      about="A saved agent has a CLI, a model, instructions and tools. Each of its sessions starts from a copy."
      action=${html`<${AgentForm} path=${AGENTS} title="New agent" text="New" button=${{ icon: "Plus", kind: "primary" }} />`} />
  `;
}

const toolName = (tool) => tool.name ?? tool.server_label ?? tool.type;

export function agentFacts(agent) {
  const { adapter } = agent.x_agent_sandbox;
  return {
    Name: agent.name,
    CLI: adapter,
    Model: agent.model === adapter ? "The server's default" : agent.model,
    Instructions: agent.instructions,
    Tools: chips(agent.tools.map((tool) => joined(tool.type, tool.name ?? tool.server_label))),
    "Reasoning effort": agent.reasoning.effort,
    "Sub-agents": agent.multi_agent.enabled ? "Allowed" : "Off",
    "Answer's schema": agent.text.format.schema && html`<${Code} text=${json(agent.text.format.schema)} />`,
  };
}

function Agent({ entry: agent }) {
  const facts = {
    ...agentFacts(agent),
    "Default environment": agent.default_environment?.type,
    Metadata: pairs(agent.metadata),
    Updated: moment(agent.updated_at),
    Sessions: html`<a href="#/sessions?agent=${agent.id}">Show this agent's sessions</a>`,
  };
  return html`<${Facts} facts=${facts} /><${Raw} value=${agent} />`;
}

function AgentForm({ agent, path, ...form }) {
  const clis = useGet("v1/agents/runtimes?order=asc", { once: true }).data?.data ?? [];
  const adapter = agent?.x_agent_sandbox.adapter;

  async function save(fields) {
    const [name, adapter, model, instructions] = ["name", "adapter", "model", "instructions"].map((key) => fields.get(key) || null);
    go(`#/agents/${(await post(path, { name, adapter, model: model ?? adapter, instructions })).id}`);
  }

  return html`
    <${FormButton} ...${form} onSubmit=${save}>
      <${Field} label="Name" name="name" defaultValue=${agent?.name} />
      <${Field} as="select" label="CLI" name="adapter">
        ${clis.map((cli) => html`<option defaultSelected=${adapter ? cli.id === adapter : cli.default}>${cli.id}</option>`)}
      <//>
      <${Field} label="Model" name="model" placeholder="The server's default" defaultValue=${agent?.model === adapter ? "" : agent.model} />
      <${Field} as="textarea" label="Instructions" name="instructions" defaultValue=${agent?.instructions} />
    <//>
  `;
}
