// Automations, with their next and past runs.

import { post } from "../api.js";
import { moment, relative, textOf, words } from "../lib/format.js";
import { LIVE, usePages } from "../lib/loading.js";
import { ActionButton, Badge, Feature, Time } from "../ui/controls.js";
import { Facts, linkTo, pairs, Raw, Section, Table } from "../ui/data.js";
import { DeleteButton } from "../ui/dialog.js";
import { Resources } from "../ui/panes.js";
import { html } from "../vendor/preact.min.js";

const RUNS = {
  When: ({ created_at }) => html`<${Time} at=${created_at} />`,
  By: ({ source }) => (source.type === "manual" ? "Request" : "Schedule"),
  // An invocation is `completed` once its turn is queued. How the turn went is on the session.
  Outcome: ({ status }) => html`<${Badge} status=${status}>${status === "completed" ? "Started" : words(status)}<//>`,
  Session: ({ session_id, error, skip_reason }) =>
    error?.message ?? (skip_reason ? "Its last input was still waiting." : linkTo("sessions", session_id)),
};

export function Automations(route) {
  const row = ({ name, status, next_run_at }) => ({
    title: name,
    detail: next_run_at ? html`Next run <${Time} at=${next_run_at} />` : "No run is due",
    aside: html`<${Badge} status=${status} />`,
  });
  const actions = ({ status }, path) => {
    const [verb, icon] = status === "paused" ? ["resume", "Play"] : ["pause", "Pause"];
    return html`
      <${ActionButton} kind="primary" icon="Play" action=${() => post(`${path}/invocations`)}>Run now<//>
      ${status !== "completed" && html`<${ActionButton} icon=${icon} action=${() => post(`${path}/${verb}`)}>${words(verb)}<//>`}
      <${DeleteButton} noun="automation" path=${path} then="#/automations">Its sessions stay.<//>
    `;
  };
  return html`
    <${Feature} name="automations" title="Automations are off">
      <${Resources} title="Automations" icon="CalendarClock" path="v1/agents/automations" route=${route} row=${row} actions=${actions}
        Entry=${Automation} about="An automation starts a turn at set times. Make one with automations.create." />
    <//>
  `;
}

function Automation({ entry: automation, path }) {
  const { target, next_run_at: next } = automation;
  const facts = {
    Schedule: automation.type === "once"
      ? `Once, on ${moment(automation.run_at)}`
      : html`<code class="chip">${automation.expression}</code> in ${automation.timezone}`,
    "Next run": next && `${moment(next)} (${relative(next)})`,
    "Paused because": automation.pause_reason && words(automation.pause_reason),
    "Runs in": linkTo("sessions", target.session_id) ?? "A new session each time",
    Agent: linkTo("agents", target.agent_id) ?? target.agent?.name ?? target.agent?.model,
    Message: target.instructions ?? target.input.map((message) => textOf(message.content)).join("\n"),
    "Made by the agent of": linkTo("sessions", automation.created_by.session_id),
    Metadata: pairs(automation.metadata),
  };
  return html`
    <${Facts} facts=${facts} />
    <${Section} title="Past runs"><${Table} pages=${usePages(`${path}/invocations`, {}, LIVE)} columns=${RUNS} none="It has not run yet." /><//>
    <${Raw} value=${automation} />
  `;
}
