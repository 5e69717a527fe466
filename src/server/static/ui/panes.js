// The shape of most screens: a list, and beside it the entry that is open.

import { LIVE, useGet, usePages } from "../lib/loading.js";
import { useTitle, within } from "../lib/route.js";
import { html, useEffect, useRef } from "../vendor/preact.min.js";
import { Empty, Id, LinkButton, Pager, Problem } from "./controls.js";

/** A narrow window shows the list or, once an entry is `open`, that entry. */
export function Panes({ open, list, children }) {
  return html`<div class="panes ${open ? "open" : ""}">${list}<section class="detail">${children}</section></div>`;
}

/** `row` gives an entry's `{ title, detail, aside }`. */
export function List({ title, action, pages, row, current, none, children }) {
  const scroller = useRef();
  useEffect(() => void (scroller.current.scrollTop = 0), [pages.number]);

  function link(entry) {
    const { title, detail, aside } = row(entry);
    return html`
      <a key=${entry.id} href=${within(entry.id)} aria-current=${entry.id === current ? "page" : null}>
        <strong>${title}</strong><small>${detail}</small>${aside}
      </a>
    `;
  }

  return html`
    <section class="list" aria-label=${title} onKeyDown=${moveByArrows}>
      <header><h2>${title}</h2>${action}</header>
      ${children}
      <${Problem} error=${pages.error} />
      <div class="rows" ref=${scroller}>
        ${pages.entries?.map(link)}
        ${pages.entries?.length === 0 && html`<p class="none">${none}</p>`}
      </div>
      <${Pager} pages=${pages} />
    </section>
  `;
}

function moveByArrows(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const stops = [...event.currentTarget.querySelectorAll("[type=search], .rows > a")];
  if (!step || !stops.includes(event.target)) return;
  event.preventDefault();
  stops[stops.indexOf(event.target) + step]?.focus();
}

export function Heading({ title, badge, actions, children }) {
  useTitle(title);
  return html`
    <header class="heading">
      <${LinkButton} kind="quiet bare back" icon="ArrowLeft" href=${within()} aria-label="Back to the list" />
      <div class="name">
        <div><h1 title=${title}>${title}</h1>${badge}</div>
        <div class="about">${children}</div>
      </div>
      <div class="actions">${actions}</div>
    </header>
  `;
}

/**
 * A whole screen for the list at `path`. `Entry` gets the open entry and its path, and `actions`
 * gives its buttons. `about` says what such entries are for.
 */
export function Resources({ path, cursor, icon, about, actions, Entry, route, ...list }) {
  const pages = usePages(path, {}, { cursor, ...LIVE });
  const own = route.id ? `${path}/${route.id}` : null;
  const { data: entry, error } = useGet(own, LIVE);
  const { title, aside } = entry ? list.row(entry) : {};
  useTitle(own ? null : list.title);
  return html`
    <${Panes} open=${own} list=${html`<${List} ...${list} pages=${pages} current=${route.id} none="There are none yet." />`}>
      ${!own && html`<${Empty} icon=${icon} title=${list.title}>${about}<//>`}
      ${own && html`
        <${Heading} title=${title} badge=${aside} actions=${entry && actions(entry, own)}><${Id} id=${route.id} /><//>
        <div class="body" key=${own}>
          <${Problem} error=${error} />
          ${entry && html`<${Entry} entry=${entry} path=${own} route=${route} />`}
        </div>
      `}
    <//>
  `;
}
