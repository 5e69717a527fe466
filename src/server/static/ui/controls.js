// The small parts that every screen is made of. A string among children is always text.

import { element } from "../dom.js";
import { moment, relative, words } from "../lib/format.js";
import { useAction } from "../lib/loading.js";
import { switchFor, useFeature } from "../lib/server.js";
import * as icons from "../vendor/lucide.min.js";
import { h, html, useState } from "../vendor/preact.min.js";

const COPIED_MS = 1500;
const TONES = {
  good: ["completed", "ready", "active", "connected", "delivered", "ok", "pass"],
  live: ["in_progress", "running"],
  busy: ["waiting", "queued", "pending", "paused", "retrying", "skipped", "warning", "disconnected", "needs_revision"],
  bad: ["failed", "abandoned"],
};

export function Icon({ name }) {
  const shapes = icons[name].map(([tag, attributes]) => h(tag, attributes));
  return html`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true">${shapes}</svg>`;
}

/** One that is `off` keeps the focus, as a disabled one would not. `label` names a bare icon. */
export function Button({ icon, label, off, kind = "", onClick, children, ...rest }) {
  const press = (event) => (off ? event.preventDefault() : onClick?.(event));
  return html`
    <button type="button" class="button ${kind} ${children ? "" : "bare"}" aria-label=${label} title=${label}
      aria-disabled=${Boolean(off)} onClick=${press} ...${rest}>
      ${icon && html`<${Icon} name=${icon} />`}${children}
    </button>
  `;
}

/** Runs `action`, and shows the server's message if that fails. */
export function ActionButton({ action, ...rest }) {
  const { run, busy, error } = useAction();
  return html`<${Button} off=${busy} onClick=${() => run(action)} ...${rest} /><${Problem} error=${error} />`;
}

export function LinkButton({ icon, kind = "", children, ...rest }) {
  return html`<a class="button ${kind}" ...${rest}><${Icon} name=${icon} />${children}</a>`;
}

export function CopyButton({ text, label = "Copy", icon = "Copy" }) {
  const [copied, setCopied] = useState(false);

  async function copy({ currentTarget: button }) {
    if (navigator.clipboard) await navigator.clipboard.writeText(text);
    else copyBySelection(text, button);
    setCopied(true);
    setTimeout(() => setCopied(false), COPIED_MS);
  }

  return html`<${Button} kind="quiet copy" icon=${copied ? "Check" : icon} label=${label} onClick=${copy} />`;
}

/** A page that came over plain HTTP from another machine has no `navigator.clipboard`. */
function copyBySelection(text, button) {
  const field = element("textarea", { value: text });
  button.after(field);
  field.select();
  document.execCommand("copy");
  field.remove();
  button.focus();
}

export const Problem = ({ error }) => error && html`<p class="problem" role="alert">${error.message}</p>`;

export function Badge({ status, children, ...rest }) {
  const tone = Object.keys(TONES).find((tone) => TONES[tone].includes(status)) ?? "";
  const name = status === "in_progress" ? "Running" : words(status);
  return html`<span class="badge ${tone}" ...${rest}>${children ?? name}</span>`;
}

export function Time({ at }) {
  return html`<time datetime=${new Date(at * 1000).toISOString()} title=${moment(at)}>${relative(at)}</time>`;
}

export const Id = ({ id }) => html`<span class="id"><code>${id}</code><${CopyButton} text=${id} label="Copy the id" /></span>`;

export function Empty({ icon, title, children }) {
  return html`<div class="empty"><${Icon} name=${icon} /><h2>${title}</h2>${children && html`<p>${children}</p>`}</div>`;
}

/** Its children, or else the switch that turns them on. */
export function Feature({ name, title, children }) {
  if (useFeature(name)) return children;
  return html`
    <${Empty} icon="Power" title=${title}>Start the server with <code>${switchFor(name)}</code> to turn this on.<//>
  `;
}

/** One choice among `options`, an object of labels by value. */
export function Choice({ label, options, value, onChange }) {
  const option = ([each, text]) => html`
    <button type="button" aria-pressed=${each === value} onClick=${() => onChange(each)}>${text}</button>
  `;
  return html`<div class="choice" role="group" aria-label=${label}>${Object.entries(options).map(option)}</div>`;
}

/** For what `usePages` gives. */
export function Pager({ pages: { number, previous, next } }) {
  if (!previous && !next) return null;
  return html`
    <div class="pager">
      <${Button} kind="quiet" off=${!previous} onClick=${previous}>Previous<//>
      <span>Page ${number}</span>
      <${Button} kind="quiet" off=${!next} onClick=${next}>Next<//>
    </div>
  `;
}
