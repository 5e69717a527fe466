// Memory stores and their notes.

import { post } from "../api.js";
import { LIVE, useGet, usePages } from "../lib/loading.js";
import { go, within } from "../lib/route.js";
import { Empty, Feature, Problem, Time } from "../ui/controls.js";
import { DeleteButton, Field, FormButton } from "../ui/dialog.js";
import { FileList } from "../ui/files.js";
import { Markdown } from "../ui/markdown.js";
import { Resources } from "../ui/panes.js";
import { html, useState } from "../vendor/preact.min.js";

const STORES = "v1/agents/memory_stores";

export function Memory(route) {
  const row = ({ name, created_at }) => ({ title: name ?? "Unnamed store", detail: html`<${Time} at=${created_at} />` });
  const create = async (fields) => go(`#/memory/${(await post(STORES, { name: fields.get("name") })).id}`);
  const action = html`
    <${FormButton} title="New memory store" text="New" button=${{ icon: "Plus", kind: "primary" }} onSubmit=${create}>
      <${Field} label="Name" name="name" required />
    <//>
  `;
  const actions = (store, path) => html`
    <${FormButton} title="New note" text="New note" button=${{ icon: "Plus" }}
      onSubmit=${async (fields) => go(within(store.id, (await post(`${path}/notes`, Object.fromEntries(fields))).id))}>
      <${Field} label="Path" name="path" placeholder="preferences.md" required />
      <${Field} as="textarea" label="Content" name="content" />
    <//>
    <${DeleteButton} noun="store" path=${path} then="#/memory">Its notes go with it.<//>
  `;
  return html`
    <${Feature} name="memory" title="Memory is off">
      <${Resources} title="Memory" icon="NotebookText" path=${STORES} cursor="page" route=${route} row=${row} action=${action}
        actions=${actions} Entry=${Store} about="A memory store has notes that agents read and write from one session to the next." />
    <//>
  `;
}

function Store({ entry: store, path, route }) {
  const pages = usePages(`${path}/notes`, { limit: 100 }, LIVE);
  const id = route.tab;
  return html`
    <div class="files">
      <${FileList} pages=${pages} isChosen=${(note) => note.id === id} onChoose=${(note) => go(within(store.id, note.id))}
        note=${(note) => html`<${Time} at=${note.updated_at} />`} none="There are no notes yet." />
      ${id
        ? html`<${Note} key=${id} path="${path}/notes/${id}" store=${store} />`
        : pages.entries?.length > 0 && html`<${Empty} icon="NotebookText" title="Choose a note to read it" />`}
    </div>
  `;
}

function Note({ path, store }) {
  const { data: note, error } = useGet(path, LIVE);
  if (!note) return html`<div><${Problem} error=${error} /></div>`;
  const save = (fields) => post(path, { content: fields.get("content"), expected_revision: Number(fields.get("revision")) });
  return html`
    <section class="preview" aria-label="Note">
      <header>
        <code>${note.path}</code><small>Revision ${note.revision}</small>
        <${FormButton} title="Edit ${note.path}" text="Edit" button=${{ icon: "Pencil" }} onSubmit=${save}><${NoteFields} note=${note} /><//>
        <${DeleteButton} noun="note" path="${path}?expected_revision=${note.revision}" then=${within(store.id)} />
      </header>
      <${Markdown} text=${note.content} />
    </section>
  `;
}

/** They keep the revision that the edit began with, so that an agent's later one is not lost. */
function NoteFields({ note }) {
  const [{ revision, content }] = useState(note);
  return html`
    <input type="hidden" name="revision" value=${revision} />
    <${Field} as="textarea" label="Content" name="content" defaultValue=${content} />
  `;
}
