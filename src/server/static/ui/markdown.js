// Markdown from an agent. Its HTML stays text, and an image is only a link, so nothing is loaded.

import DOMPurify from "../vendor/dompurify.min.js";
import { Marked } from "../vendor/marked.min.js";
import { html, useErrorBoundary, useLayoutEffect, useMemo, useRef } from "../vendor/preact.min.js";
import { Code } from "./data.js";

const MOST_CHARACTERS = 200_000; // more would hold up the page
const SAFE = {
  ALLOWED_TAGS: "a blockquote br code del em h1 h2 h3 h4 h5 h6 hr li ol p pre strong table tbody td th thead tr ul".split(" "),
  ALLOWED_ATTR: ["href", "align", "start"],
  ADD_URI_SAFE_ATTR: ["align", "start"],
  ALLOWED_URI_REGEXP: /^(https?:\/\/|mailto:)/i,
  RETURN_DOM_FRAGMENT: true,
};

const marked = new Marked({
  tokenizer: { html() {}, tag() {} },
  renderer: {
    checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
    image({ href, text }) {
      return this.link({ href, tokens: [{ type: "text", text: `[image: ${text || href}]` }] });
    },
  },
});

/** Text that is too long, or nested too deeply for the parser, shows as it is. */
export function Markdown({ text }) {
  const [fault] = useErrorBoundary();
  return fault || text.length > MOST_CHARACTERS ? html`<div class="plain">${text}</div>` : html`<${Blocks} text=${text} />`;
}

function Blocks({ text }) {
  const blocks = useMemo(() => marked.lexer(text), [text]);
  const shown = blocks.filter(({ type }) => type !== "space" && type !== "def");
  const block = (token) => (token.type === "code" ? html`<${Code} text=${token.text} />` : html`<${Block} token=${token} />`);
  return html`<div class="markdown">${shown.map(block)}</div>`;
}

/** While an answer streams, only its last block is drawn again, and a selection stays. */
function Block({ token }) {
  const place = useRef();
  const markup = marked.parser([token]);
  useLayoutEffect(() => {
    place.current.replaceChildren(DOMPurify.sanitize(markup, SAFE));
    for (const link of place.current.querySelectorAll("a[href]")) {
      Object.assign(link, { target: "_blank", rel: "noreferrer", title: link.href });
    }
  }, [markup]);
  return html`<div ref=${place} />`;
}
