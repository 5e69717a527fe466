// The caller's turns, failures and tokens, and for an operator the state of the server.

import { get, withQuery } from "../api.js";
import { compact, sum, words } from "../lib/format.js";
import { useGet, useKept, usePages } from "../lib/loading.js";
import { useTitle } from "../lib/route.js";
import { SESSIONS, useEndpoint } from "../lib/server.js";
import { Status, titleOf } from "../session/summary.js";
import { Columns, Stack } from "../ui/charts.js";
import { ActionButton, Badge, Choice, Problem, Time } from "../ui/controls.js";
import { Section } from "../ui/data.js";
import { html, useState } from "../vendor/preact.min.js";

const REFRESH = { every: 5000, keep: true };
const PERIODS = { minute: "Last hour", hour: "24 hours", day: "30 days" };
const COUNTS = { minute: 60, hour: 24, day: 30 };
const CLOCK = { hour: "numeric", minute: "2-digit" };

export function Overview() {
  const [interval, setInterval] = useKept("period", "hour");
  const query = { interval, count: COUNTS[interval], utc_offset: -new Date().getTimezoneOffset() };
  const { data, error } = useGet(withQuery("v1/agents/overview", query), REFRESH);
  useTitle("Overview");
  return html`
    <section class="detail">
      <header class="heading">
        <div class="name"><h1>Overview</h1></div>
        <${Choice} label="Period" options=${PERIODS} value=${interval} onChange=${setInterval} />
      </header>
      <div class="body overview">
        <${Problem} error=${error} />
        ${data && html`<${Figures} ...${data} />`}
        <${Attention} />
        <${Doctor} />
      </div>
    </section>
  `;
}

function Figures({ turns, failures, intervals }) {
  const daily = intervals[1].start - intervals[0].start > 3600;
  const label = new Intl.DateTimeFormat(undefined, daily ? { month: "short", day: "numeric" } : CLOCK);
  const columns = (...parts) =>
    intervals.map((each) => ({
      label: label.format(each.start * 1000),
      parts: parts.map(([field, kind, label]) => ({ kind, label, value: each[field] })),
    }));
  const failed = sum(failures, ({ count }) => count);
  const tile = (name, value, activity) => html`
    <a class="tile ${value ? activity : ""}" href="#/sessions?activity=${activity}"><span>${name}</span><strong>${compact(value)}</strong></a>
  `;
  const cause = ({ code, count }) => html`
    <span title=${code}>${words(code)}</span>
    <${Stack} parts=${[{ kind: "failed", value: count }]} most=${failures[0].count} /><strong>${count}</strong>
  `;
  return html`
    <div class="tiles">
      ${tile("Turns running", turns.in_progress, "running")}${tile("Turns queued", turns.queued, "running")}
      ${tile("Waiting for you", turns.waiting, "waiting")}${tile("Failed in this period", failed, "failed")}
    </div>
    <${Section} title="Tokens">
      <${Columns} format=${compact} columns=${columns(["input_tokens", "input", "Input"], ["output_tokens", "written", "Output"])} />
    <//>
    <${Section} title="Turns">
      <${Columns} format=${compact} columns=${columns(...["completed", "cancelled", "failed"].map((each) => [each, each, words(each)]))} />
    <//>
    <${Section} title="Failures by cause">
      ${failed ? html`<div class="waterfall">${failures.map(cause)}</div>` : html`<p class="none">No turn failed in this period.</p>`}
    <//>
  `;
}

function Attention() {
  const [waiting, failed] = ["waiting", "failed"].map((activity) => usePages(SESSIONS, { activity, limit: 3 }, REFRESH));
  const sessions = [...(waiting.entries ?? []), ...(failed.entries ?? [])];
  const row = (session) => html`
    <a key=${session.id} href="#/sessions/${session.id}">
      <strong>${titleOf(session)}</strong><small><${Time} at=${session.last_active_at} /></small><${Status} session=${session} />
    </a>
  `;
  return html`
    <${Section} title="Sessions to look at">
      <${Problem} error=${waiting.error ?? failed.error} />
      <div class="rows">${sessions.map(row)}</div>
      ${failed.entries && !sessions.length && html`<p class="none">None waits, and none has failed.</p>`}
    <//>
  `;
}

function Doctor() {
  const allowed = useEndpoint("doctor");
  const { data, error } = useGet(allowed ? "doctor" : null, { once: true });
  const [probed, setProbed] = useState(null);
  const probe = async () => setProbed(await get("doctor", { probe: true }));
  const finding = ({ level, subject, text }) => html`
    <dt><${Badge} status=${level}>${level === "ok" ? "OK" : words(level)}<//> ${subject}</dt><dd>${text}</dd>
  `;
  return html`
    <${Section} title="What doctor finds"
      action=${allowed && html`<${ActionButton} icon="RefreshCw" action=${probe}>Try the CLIs and the model<//>`}>
      ${!allowed && html`<p class="none">This is for the operator. It takes a token with the scope <code>doctor:read</code>.</p>`}
      <${Problem} error=${error} />
      ${data && html`<dl class="facts">${(probed ?? data).findings.map(finding)}</dl>`}
    <//>
  `;
}
