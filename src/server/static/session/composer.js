// Where a message is written. Its draft outlasts a reload.

import { base64, dataUrl, pickFiles } from "../lib/files.js";
import { size } from "../lib/format.js";
import { useAction, useKept } from "../lib/loading.js";
import { switchFor, useFeature } from "../lib/server.js";
import { Button, Problem } from "../ui/controls.js";
import { html, useEffect, useRef, useState } from "../vendor/preact.min.js";

const IMAGE = /^image\/(png|jpeg|gif|webp)$/;

export const focusComposer = () => document.querySelector(".composer textarea")?.focus();

async function inputOf(text, files) {
  if (!files.length) return text;
  const part = async (file) =>
    IMAGE.test(file.type)
      ? { type: "input_image", image_url: await dataUrl(file) }
      : { type: "input_file", filename: file.name, file_data: await base64(file) };
  const content = [...(text ? [{ type: "input_text", text }] : []), ...(await Promise.all(files.map(part)))];
  return [{ role: "user", content }];
}

/** `draft` names the draft. `onSend` gets the API's `input`, and `onText` the text as it changes. */
export function Composer({ draft, placeholder, verb, hint, onSend, onText, children }) {
  const [text, setText] = useKept(`draft-${draft}`, "");
  const [files, setFiles] = useState([]);
  const { run, busy, error } = useAction();
  const takesFiles = useFeature("attachments");
  const field = useRef();
  const empty = !text.trim() && !files.length;
  useEffect(() => void onText?.(text), [text]);

  function send(event) {
    event.preventDefault();
    const node = field.current;
    if (empty) return;
    run(async () => {
      await onSend(await inputOf(text, files));
      setText(node.value.replace(text, "")); // keeps what was typed meanwhile
      setFiles((now) => now.filter((file) => !files.includes(file)));
    });
  }

  const attach = (choose) =>
    run(async () => {
      if (!takesFiles) throw new Error(`Attachments are off. Start the server with ${switchFor("attachments")} to turn them on.`);
      const chosen = await choose();
      setFiles((now) => [...now, ...chosen]);
    });

  function receive(event) {
    const given = [...(event.clipboardData ?? event.dataTransfer).files];
    if (!given.length) return;
    event.preventDefault();
    attach(() => given);
  }

  function detach(file) {
    setFiles(files.filter((each) => each !== file));
    field.current.focus();
  }

  const onKeyDown = (event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && send(event);
  return html`
    <${Problem} error=${error} />
    <form class="composer" onSubmit=${send} onDrop=${receive} onDragOver=${(event) => event.preventDefault()}>
      <textarea ref=${field} aria-label="Message" placeholder=${placeholder} value=${text} data-key="m"
        onInput=${(event) => setText(event.target.value)} onKeyDown=${onKeyDown} onPaste=${receive} />
      <div class="artifacts">
        ${files.map((file) => html`
          <${Button} icon="X" label="Remove ${file.name}" onClick=${() => detach(file)}>${file.name} <small>${size(file.size)}</small><//>
        `)}
      </div>
      <footer>
        <${Button} kind="quiet" icon="Paperclip" label="Attach a file" onClick=${() => attach(pickFiles)} />
        <small>${hint || "Enter sends. Shift+Enter adds a line."}</small>
        ${children}
        <${Button} type="submit" kind="primary" off=${busy || empty}>${verb}<//>
      </footer>
    </form>
  `;
}
