// Changes to a file. A line is `{ sign, text, number }`, and the sign `@` begins a hunk.

import { count } from "../lib/format.js";
import { structuredPatch } from "../vendor/diff.min.js";
import { html, useState } from "../vendor/preact.min.js";

const FIRST_LINES = 300;
const PATIENCE_MS = 200;
const KINDS = { "+": "added", "-": "removed", "@": "hunk" };

const linesOf = (text) => (text ? text.replace(/\n$/, "").split("\n") : []);

/** A file that was made or deleted. */
export const whole = (sign, text) => linesOf(text).map((text, index) => ({ sign, text, number: index + 1 }));

/** A unified diff. A removed line has its old number, and the others have their new one. */
export function fromPatch(patch) {
  let before, after;
  return linesOf(patch).map((line) => {
    const [sign, text] = [line[0], line.slice(1)];
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (hunk) [before, after] = [Number(hunk[1]), Number(hunk[2])];
    if (hunk || !"+- ".includes(sign)) return { sign: "@", text: line };
    const number = sign === "-" ? before : after;
    if (sign !== "+") before++;
    if (sign !== "-") after++;
    return { sign, text, number };
  });
}

/** Two versions of a passage, whose place in its file is not known. */
export function between(old, next) {
  const patch = structuredPatch("", "", old, next, "", "", { context: 1e6, timeout: PATIENCE_MS });
  const lines = patch?.hunks.flatMap((hunk) => hunk.lines).filter((line) => line[0] !== "\\");
  return (
    lines?.map((line) => ({ sign: line[0], text: line.slice(1) })) ??
    [...whole("-", old), ...whole("+", next)].map(({ sign, text }) => ({ sign, text }))
  );
}

export function Diff({ lines }) {
  const [most, setMost] = useState(FIRST_LINES);
  const row = ({ sign, text, number }) => html`
    <span class=${KINDS[sign]} data-number=${number || ""}>${sign === "@" ? "" : sign}${text}</span>
  `;
  return html`
    <pre class="output diff"><code>${lines.slice(0, most).map(row)}</code></pre>
    ${lines.length > most && html`
      <button class="more" onClick=${() => setMost(most * 8)}>Show more of the other ${count(lines.length - most, "line")}</button>
    `}
  `;
}

export function DiffSize({ lines }) {
  const [added, removed] = ["+", "-"].map((sign) => lines.filter((line) => line.sign === sign).length);
  return html`${added > 0 && html`<ins>+${added}</ins>`}${removed > 0 && html`<del>−${removed}</del>`}`;
}
