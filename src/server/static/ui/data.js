// Ways to lay out what the API says of an object.

import { json } from "../lib/format.js";
import { html } from "../vendor/preact.min.js";
import { CopyButton, Pager, Problem } from "./controls.js";

export function Section({ title, action, children }) {
  return html`<section class="section" aria-label=${title}><header><h2>${title}</h2>${action}</header>${children}</section>`;
}

/** `facts` has values by their names. Those that are empty are left out. */
export function Facts({ facts }) {
  const known = Object.entries(facts).filter(([, value]) => value && value.length !== 0);
  return html`<dl class="facts">${known.map(([name, value]) => html`<dt>${name}</dt><dd>${value}</dd>`)}</dl>`;
}

export const chips = (texts) => (texts ?? []).map((text) => html`<code class="chip">${text}</code>`);
export const pairs = (metadata) => chips(Object.entries(metadata ?? {}).map((pair) => pair.join(": ")));
export const linkTo = (screen, id) => id && html`<a href="#/${screen}/${id}"><code>${id}</code></a>`;

/** `columns` has, by its heading, what makes each cell. `pages` is what `usePages` gives. */
export function Table({ pages, columns, none }) {
  const cells = (entry) => Object.values(columns).map((cell) => html`<td>${cell(entry)}</td>`);
  return html`
    <${Problem} error=${pages.error} />
    ${pages.entries?.length === 0 && html`<p class="none">${none}</p>`}
    ${pages.entries?.length > 0 && html`
      <div class="table">
        <table>
          <thead><tr>${Object.keys(columns).map((name) => html`<th>${name}</th>`)}</tr></thead>
          <tbody>${pages.entries.map((entry) => html`<tr key=${entry.id}>${cells(entry)}</tr>`)}</tbody>
        </table>
      </div>
    `}
    <${Pager} pages=${pages} />
  `;
}

export function Code({ text }) {
  return html`<div class="code"><pre><code>${text}</code></pre><${CopyButton} text=${text} /></div>`;
}

export function Raw({ value }) {
  return html`<details class="raw"><summary>As the API gives it</summary><${Code} text=${json(value)} /></details>`;
}
