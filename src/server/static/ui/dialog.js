// Forms in a modal dialog. The browser keeps the focus inside, and gives it back afterwards.

import { announceChange, remove } from "../api.js";
import { useAction } from "../lib/loading.js";
import { go } from "../lib/route.js";
import { html, useLayoutEffect, useRef, useState } from "../vendor/preact.min.js";
import { Button, Problem } from "./controls.js";

/** A button that opens the form in its children. `onSubmit` gets the form's `FormData`. */
export function FormButton({ button, text, ...form }) {
  const [open, setOpen] = useState(false);
  return html`
    <${Button} ...${button} onClick=${() => setOpen(true)}>${text}<//>
    ${open && html`<${FormDialog} ...${form} onClose=${() => setOpen(false)} />`}
  `;
}

function FormDialog({ title, verb = "Save", danger, onSubmit, onClose, children }) {
  const dialog = useRef();
  const { run, busy, error } = useAction();
  useLayoutEffect(() => dialog.current.showModal(), []);

  function submit(event) {
    event.preventDefault();
    const fields = new FormData(event.target);
    run(() => onSubmit(fields).then(() => dialog.current?.close()));
  }

  return html`
    <dialog ref=${dialog} class="form" aria-label=${title} onClose=${onClose}>
      <form onSubmit=${submit}>
        <h2>${title}</h2>
        ${children}
        <${Problem} error=${error} />
        <footer>
          <${Button} onClick=${() => dialog.current.close()}>Cancel<//>
          <${Button} type="submit" kind=${danger ? "danger" : "primary"} off=${busy}>${verb}<//>
        </footer>
      </form>
    </dialog>
  `;
}

/** Asks first. Afterwards the page goes to the link `then`, if there is one. */
export function DeleteButton({ noun, path, then, children }) {
  async function onSubmit() {
    await remove(path);
    if (then) go(then);
    announceChange();
  }

  return html`
    <${FormButton} button=${{ icon: "Trash2", label: `Delete ${noun}`, kind: "quiet" }}
      title="Delete this ${noun}?" verb="Delete" danger onSubmit=${onSubmit}>
      <p>${children} This cannot be undone.</p>
    <//>
  `;
}

export function Field({ label, as = "input", ...rest }) {
  return html`<label>${label}<${as} autocomplete="off" ...${rest} /></label>`;
}
