// Templates for environments.

import { count, inWorkspace, joined, moment } from "../lib/format.js";
import { TEMPLATES } from "../lib/server.js";
import { LinkButton, Time } from "../ui/controls.js";
import { chips, Facts, Raw } from "../ui/data.js";
import { DeleteButton } from "../ui/dialog.js";
import { Resources } from "../ui/panes.js";
import { html } from "../vendor/preact.min.js";

export function Templates(route) {
  const row = ({ name, files, updated_at }) => ({
    title: name ?? "Unnamed template",
    detail: html`${count(files.length, "file")} · <${Time} at=${updated_at} />`,
  });
  const actions = ({ id }, path) => html`
    <${LinkButton} kind="primary" icon="Play" href="#/sessions/new?in=${id}">Start a session<//>
    <${DeleteButton} noun="template" path=${path} then="#/templates">Environments that were made from it stay.<//>
  `;
  return html`
    <${Resources} title="Templates" icon="LayoutTemplate" path=${TEMPLATES} route=${route} row=${row} actions=${actions} Entry=${Template}
      about="A template has the files, variables and software for new environments. Make one with environments.templates.create." />
  `;
}

/** What templates and environments both have. */
export function recipeFacts({ files, skills, plugins, packages, network, container_size }) {
  return {
    "Starting files": chips(files.map((file) => inWorkspace(file.path))),
    Packages: chips(Object.entries(packages ?? {}).flatMap(([kind, names]) => names.map((name) => `${kind}: ${name}`))),
    Skills: chips(skills.map((skill) => skill.name ?? skill.skill_id)),
    Plugins: chips(plugins.map((plugin) => plugin.name)),
    Network: network && joined(network.access, network.allowed_domains.join(", ")),
    Size: container_size,
  };
}

function Template({ entry: template }) {
  const facts = { ...recipeFacts(template), Built: template.build_once && "Once, and then copied", Updated: moment(template.updated_at) };
  return html`
    <${Facts} facts=${facts} />
    <p class="none">Variables, setup commands and the files' contents are never shown.</p>
    <${Raw} value=${template} />
  `;
}
