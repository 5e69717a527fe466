// Environments, and the files in them.

import { moment } from "../lib/format.js";
import { ENVIRONMENTS } from "../lib/server.js";
import { Badge, LinkButton, Problem, Time } from "../ui/controls.js";
import { Facts, linkTo, Raw, Section } from "../ui/data.js";
import { DeleteButton } from "../ui/dialog.js";
import { Workspace } from "../ui/files.js";
import { Resources } from "../ui/panes.js";
import { html } from "../vendor/preact.min.js";
import { recipeFacts } from "./templates.js";

export function Environments(route) {
  const row = ({ id, type, status, workspace_directory, created_at }) => ({
    title: type === "openai_hosted" ? `Own directory ${id.slice(-6)}` : workspace_directory,
    detail: html`${type} · <${Time} at=${created_at} />`,
    aside: html`<${Badge} status=${status} />`,
  });
  const actions = ({ id }, path) => html`
    <${LinkButton} kind="primary" icon="Play" href="#/sessions/new?in=${id}">Start a session<//>
    <${DeleteButton} noun="environment" path=${path} then="#/environments">
      A directory that the server made goes with it. One that you named stays.
    <//>
  `;
  return html`
    <${Resources} title="Environments" icon="Box" path=${ENVIRONMENTS} route=${route} row=${row} actions=${actions} Entry=${Environment}
      about="An environment is a working directory with its files, software and network. Sessions can share one that was made with environments.create." />
  `;
}

function Environment({ entry: environment }) {
  const facts = {
    Type: environment.type,
    Directory: environment.workspace_directory,
    ...recipeFacts(environment),
    Vaults: environment.vault_ids.map((id) => linkTo("vaults", id)),
    Created: moment(environment.created_at),
  };
  return html`
    <${Problem} error=${environment.error} />
    <${Facts} facts=${facts} />
    <${Section} title="Files"><${Workspace} key=${environment.status} environmentId=${environment.id} /><//>
    <${Raw} value=${environment} />
  `;
}
