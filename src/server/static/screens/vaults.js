// Vaults and their credentials. A secret goes in, and the API never gives it back.

import { post } from "../api.js";
import { moment } from "../lib/format.js";
import { usePages } from "../lib/loading.js";
import { go } from "../lib/route.js";
import { VAULTS } from "../lib/server.js";
import { Time } from "../ui/controls.js";
import { Facts, pairs, Section, Table } from "../ui/data.js";
import { DeleteButton, Field, FormButton } from "../ui/dialog.js";
import { Resources } from "../ui/panes.js";
import { html } from "../vendor/preact.min.js";

const KINDS = { static_bearer: "Bearer token", mcp_oauth: "OAuth", environment_variable: "Variable" };

export function Vaults(route) {
  const row = ({ name, created_at }) => ({ title: name ?? "Unnamed vault", detail: html`<${Time} at=${created_at} />` });
  const actions = (_, path) => html`<${DeleteButton} noun="vault" path=${path} then="#/vaults">Its credentials go with it.<//>`;
  const create = async (fields) => go(`#/vaults/${(await post(VAULTS, { name: fields.get("name") })).id}`);
  const action = html`
    <${FormButton} title="New vault" text="New" button=${{ icon: "Plus", kind: "primary" }} onSubmit=${create}>
      <${Field} label="Name" name="name" required />
    <//>
  `;
  return html`
    <${Resources} title="Vaults" icon="KeyRound" path=${VAULTS} route=${route} row=${row} action=${action} actions=${actions} Entry=${Vault}
      about="A vault holds credentials that the server adds to an agent's calls. Their values are never shown." />
  `;
}

function Vault({ entry: vault, path }) {
  const credentials = `${path}/credentials`;
  const columns = {
    Name: ({ name }) => name,
    Kind: ({ auth }) => KINDS[auth.type],
    For: ({ auth }) => html`<code>${auth.mcp_server_url ?? auth.secret_name}</code>`,
    Expires: ({ auth }) => (auth.expires_at ? html`<${Time} at=${Date.parse(auth.expires_at) / 1000} />` : "Never"),
    Updated: ({ updated_at }) => html`<${Time} at=${updated_at} />`,
    "": ({ id }) => html`<${DeleteButton} noun="credential" path="${credentials}/${id}">Sessions that use it lose it.<//>`,
  };

  function add(fields) {
    const { name, ...auth } = Object.fromEntries(fields);
    return post(credentials, { name, auth: { type: "static_bearer", ...auth } });
  }

  const action = html`
    <${FormButton} title="Add a bearer token" text="Add a token" button=${{ icon: "Plus" }} onSubmit=${add}>
      <${Field} label="Name" name="name" required />
      <${Field} label="MCP server's URL" name="mcp_server_url" type="url" required />
      <${Field} label="Token" name="token" type="password" required />
    <//>
  `;
  const inMemory = vault.x_agent_sandbox.differences.includes("memory_only");
  return html`
    <${Facts} facts=${{ Created: moment(vault.created_at), Kept: inMemory ? "In memory, until a restart" : "Sealed, on disk", Metadata: pairs(vault.metadata) }} />
    <${Section} title="Credentials" action=${action}>
      <${Table} pages=${usePages(credentials)} columns=${columns} none="This vault is empty." />
    <//>
  `;
}
