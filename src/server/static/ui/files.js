// Lists of files, each beside the preview of the one that is chosen.

import { post, withQuery } from "../api.js";
import { base64, pickFiles } from "../lib/files.js";
import { inWorkspace, size } from "../lib/format.js";
import { usePages } from "../lib/loading.js";
import { ENVIRONMENTS } from "../lib/server.js";
import { html, useState } from "../vendor/preact.min.js";
import { ActionButton, Empty, Icon, Pager, Problem } from "./controls.js";
import { Preview } from "./preview.js";

/** Entries that have a `path`. `note` gives what stands beside a name. */
export function FileList({ pages, isChosen, onChoose, note, none, children }) {
  function row(file) {
    const [, folder, name] = /^(.*\/)?(.*)$/s.exec(inWorkspace(file.path));
    return html`
      <button key=${file.id ?? file.path} aria-pressed=${isChosen(file)} title=${file.path} onClick=${() => onChoose(file)}>
        <${Icon} name="File" /><span><small>${folder}</small>${name}</span><small>${note(file)}</small>
      </button>
    `;
  }

  return html`
    <div class="names">
      ${children}
      <${Problem} error=${pages.error} />
      <div>${pages.entries?.map(row)}</div>
      ${pages.entries?.length === 0 && html`<p class="none">${none}</p>`}
      <${Pager} pages=${pages} />
    </div>
  `;
}

/** `addressOf` gives the address of a file's content. */
export function FileBrowser({ chosen, addressOf, ...list }) {
  const address = chosen && addressOf(chosen);
  return html`
    <div class="files">
      <${FileList} ...${list} isChosen=${(file) => addressOf(file) === address} />
      ${chosen
        ? html`<${Preview} key=${address} file=${chosen} address=${address} />`
        : list.pages.entries?.length > 0 && html`<${Empty} icon="File" title="Choose a file to see it" />`}
    </div>
  `;
}

export function Workspace({ environmentId }) {
  const path = `${ENVIRONMENTS}/${environmentId}/files`;
  const [folder, setFolder] = useState("");
  const [chosen, setChosen] = useState(null);
  const pages = usePages(path, { order: "asc", limit: 100, path: folder }, { cursor: "page" });

  async function upload() {
    for (const file of await pickFiles()) {
      const target = [folder, file.name].filter(Boolean).join("/");
      setChosen(await post(path, { type: "inline", path: target, data: await base64(file) }));
    }
  }

  return html`
    <${FileBrowser} pages=${pages} onChoose=${setChosen} none="There are no files here."
      chosen=${pages.entries?.find((file) => file.path === chosen?.path) ?? chosen}
      addressOf=${(file) => withQuery(`${path}/content`, { path: file.path })} note=${(file) => size(file.size_bytes)}>
      <header>
        <input aria-label="Folder" placeholder="Go to a folder" spellcheck=${false}
          onChange=${(event) => setFolder(event.target.value.trim().replace(/\/+$/, ""))} />
        <${ActionButton} icon="ArrowUp" action=${upload}>Upload<//>
      </header>
    <//>
  `;
}
