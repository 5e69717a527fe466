// A session's workspace as it is now, and the artifacts that its turns left.

import { useGet, usePages } from "../lib/loading.js";
import { go, within } from "../lib/route.js";
import { Empty, Problem, Time } from "../ui/controls.js";
import { FileBrowser, Workspace } from "../ui/files.js";
import { html } from "../vendor/preact.min.js";

const Elsewhere = () => html`<${Empty} icon="Folder" title="The files are on the executor's machine" />`;

export function Files({ live }) {
  const { id } = live.session.environment;
  if (live.isAtExecutor) return html`<${Elsewhere} />`;
  if (!id) return html`<${Empty} icon="Folder" title="This session has no workspace" />`;
  return html`<div class="body"><${Workspace} environmentId=${id} /></div>`;
}

export function Artifacts({ live, part }) {
  return live.isAtExecutor ? html`<${Elsewhere} />` : html`<${ArtifactBrowser} live=${live} id=${part} />`;
}

function ArtifactBrowser({ live, id }) {
  const path = `${live.path}/artifacts`;
  const pages = usePages(path, { limit: 100 });
  const chosen = useGet(id ? `${path}/${id}` : null, { once: true, keep: true });
  return html`
    <div class="body">
      <${Problem} error=${chosen.error} />
      <${FileBrowser} pages=${pages} chosen=${id ? chosen.data : pages.entries?.[0]}
        onChoose=${(artifact) => go(within(live.session.id, "artifacts", artifact.id))}
        addressOf=${(artifact) => `${path}/${artifact.id}/content`} note=${(artifact) => html`<${Time} at=${artifact.created_at} />`}
        none="No artifacts yet. They are copies of the files that a completed turn wrote." />
    </div>
  `;
}
