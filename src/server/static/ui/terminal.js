// A command's output, much as a terminal would have left it.

import { count } from "../lib/format.js";
import { useFollowing } from "../lib/scrolling.js";
import Anser from "../vendor/anser.min.js";
import { html, useState } from "../vendor/preact.min.js";

const TAIL_CHARACTERS = 40_000;
const TITLES_AND_LINKS = /\x1b\][^\x07\x1b]*(\x07|\x1b\\)/g;
const TO_FIRST_COLUMN = /\x1b\[[01]?G/g;

/** A progress line is drawn again after each `\r`, and only its last state counts. */
function settled(text) {
  const lines = text.replace(TITLES_AND_LINKS, "").replace(TO_FIRST_COLUMN, "\r").trimEnd().split("\n");
  return lines.map((line) => line.split("\r").findLast(Boolean) ?? "").join("\n");
}

/** That of the line which holds `index`, unless the line is very long. */
function lineStart(text, index) {
  const start = text.lastIndexOf("\n", index) + 1;
  return index - start < 1000 ? start : index;
}

function coloured({ content, fg, decorations }) {
  const colour = fg?.replace("bright-", "") ?? "";
  return colour || decorations.length ? html`<span class="${colour} ${decorations.join(" ")}">${content}</span>` : content;
}

export function Terminal({ text, live }) {
  const { pane } = useFollowing(live);
  const [most, setMost] = useState(TAIL_CHARACTERS);
  const hidden = text.length > most ? lineStart(text, text.length - most) : 0;
  const pieces = Anser.ansiToJson(settled(text.slice(hidden)), { use_classes: true, remove_empty: true });
  return html`
    ${hidden > 0 && html`
      <button class="more" onClick=${() => setMost(most * 8)}>Show more of the ${count(hidden, "character")} before this</button>
    `}
    <pre class="output" ref=${pane}><samp>${pieces.map(coloured)}</samp></pre>
  `;
}
