// Webhook endpoints, and how the deliveries to them went.

import { post } from "../api.js";
import { moment } from "../lib/format.js";
import { LIVE, useGet, usePages } from "../lib/loading.js";
import { go } from "../lib/route.js";
import { ActionButton, Badge, Time } from "../ui/controls.js";
import { chips, Code, Facts, Section, Table } from "../ui/data.js";
import { DeleteButton, Field, FormButton } from "../ui/dialog.js";
import { Resources } from "../ui/panes.js";
import { html, useState } from "../vendor/preact.min.js";

const ENDPOINTS = "v1/webhook_endpoints";
const OUTCOMES = { delivered: "Delivered", retrying: "Failed", abandoned: "Given up" };
const DELIVERIES = {
  When: ({ created_at }) => html`<${Time} at=${created_at} />`,
  Outcome: ({ status }) => html`<${Badge} status=${status}>${OUTCOMES[status]}<//>`,
  Event: ({ event_type, event_id, session_id }) =>
    session_id ? html`<a href="#/sessions/${session_id}" title=${event_id}>${event_type}</a>` : event_type,
  Attempt: ({ attempt }) => attempt,
  Detail: ({ error, next_attempt_at: next }) =>
    html`${error} ${next > Date.now() / 1000 && html`Next attempt <${Time} at=${next} />.`}`,
};

export function Webhooks(route) {
  const [created, setCreated] = useState(null); // its secret is given only once
  const types = useGet("v1/webhook_event_types", { once: true }).data?.data ?? [];
  const row = ({ name, url }) => ({ title: name, detail: url });
  const actions = (_, path) => html`
    <${DeleteButton} noun="endpoint" path=${path} then="#/webhooks">Events that it has not received yet are dropped.<//>
  `;

  async function create(fields) {
    const endpoint = await post(ENDPOINTS, { name: fields.get("name"), url: fields.get("url"), event_types: fields.getAll("type") });
    setCreated(endpoint);
    go(`#/webhooks/${endpoint.id}`);
  }

  const action = html`
    <${FormButton} title="New endpoint" text="New" button=${{ icon: "Plus", kind: "primary" }} onSubmit=${create}>
      <${Field} label="Name" name="name" required />
      <${Field} label="URL" name="url" type="url" required />
      <fieldset>
        <legend>Events</legend>
        ${types.map((type) => html`<label><input type="checkbox" name="type" value=${type} defaultChecked />${type}</label>`)}
      </fieldset>
    <//>
  `;
  return html`
    <${Resources} title="Webhooks" icon="Webhook" path=${ENDPOINTS} route=${{ ...route, created }} row=${row} action=${action}
      actions=${actions} Entry=${Endpoint} about="The server calls an endpoint of yours, with a signature, when a session changes." />
  `;
}

function Endpoint({ entry: endpoint, path, route: { created } }) {
  const [answer, setAnswer] = useState(null);

  async function test() {
    setAnswer(null);
    setAnswer((await post(`${path}/test`, { event_type: endpoint.event_types[0] })).status_code);
  }

  const action = html`
    ${answer && html`<small role="status">It answered ${answer}.</small>`}
    <${ActionButton} icon="Play" action=${test}>Send a sample<//>
  `;
  return html`
    ${created?.id === endpoint.id && html`
      <section class="request"><h2>Copy the signing secret. It is not shown again.</h2><${Code} text=${created.signing_secret} /></section>
    `}
    <${Facts} facts=${{ URL: endpoint.url, Events: chips(endpoint.event_types), Updated: moment(endpoint.updated_at) }} />
    <${Section} title="Deliveries" action=${action}>
      <${Table} pages=${usePages(`${path}/deliveries`, {}, LIVE)} columns=${DELIVERIES} none="No event has been sent yet." />
    <//>
  `;
}
