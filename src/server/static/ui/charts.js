// Bars. A part is `{ kind, label, value }`, and its kind is the class that colours it.

import { html } from "../vendor/preact.min.js";

const share = (value, most) => `${(100 * value) / most}%`;
const present = (parts) => parts.filter((part) => part.value > 0);

/** Parts end to end, in a track whose whole length is `most`. */
export function Stack({ parts, most }) {
  const bar = ({ kind, label, value }) => html`<i class=${kind} title=${label} style=${{ width: share(value, most) }} />`;
  return html`<div class="track">${present(parts).map(bar)}</div>`;
}

export function Legend({ parts, format }) {
  const entry = ({ kind, label, value }) => html`<li><i class=${kind} />${label} <strong>${format(value)}</strong></li>`;
  return html`<ul class="legend">${present(parts).map(entry)}</ul>`;
}

/** `columns` are `{ label, parts }`, all with the same kinds of part. */
export function Columns({ columns, format }) {
  const height = ({ parts }) => parts.reduce((total, part) => total + part.value, 0);
  const most = Math.max(...columns.map(height));
  const totals = columns[0].parts.map((part, index) => ({
    ...part,
    value: columns.reduce((total, { parts }) => total + parts[index].value, 0),
  }));

  function column({ label, parts }) {
    const figures = present(parts).map((part) => `${part.label} ${format(part.value)}`);
    const text = `${label}: ${figures.join(", ") || "none"}`;
    const bar = ({ kind, value }) => html`<i class=${kind} style=${{ height: share(value, most) }} />`;
    return html`<div role="img" aria-label=${text} title=${text}>${present(parts).map(bar)}</div>`;
  }

  return html`
    <figure class="chart">
      <small>${most ? format(most) : "None in this period"}</small>
      <div class="columns">${columns.map(column)}</div>
      <div class="axis">${[0, columns.length >> 1, -1].map((index) => html`<small>${columns.at(index).label}</small>`)}</div>
      <${Legend} parts=${totals} format=${format} />
    </figure>
  `;
}
