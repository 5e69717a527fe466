// A file that an agent may have written. A page shows as its source, and an SVG only as an image.

import { request } from "../api.js";
import { dataUrl, download } from "../lib/files.js";
import { inWorkspace, size } from "../lib/format.js";
import { useLoad } from "../lib/loading.js";
import { html, useState } from "../vendor/preact.min.js";
import { ActionButton, Choice, Empty, Problem } from "./controls.js";
import { Code } from "./data.js";
import { Markdown } from "./markdown.js";

const MOST_BYTES = 10e6;
const MOST_TEXT_BYTES = 300_000;
const IMAGE_TYPES = new Map(Object.entries({ png: "png", jpg: "jpeg", jpeg: "jpeg", gif: "gif", webp: "webp", svg: "svg+xml" }));

async function contentOf(address, extension) {
  const blob = await (await request(address)).blob();
  const type = IMAGE_TYPES.get(extension);
  if (type) return { image: await dataUrl(new Blob([blob], { type: `image/${type}` })) };
  const text = await blob.slice(0, MOST_TEXT_BYTES).text();
  return text.includes("\0") ? { binary: true } : { text, cut: blob.size > MOST_TEXT_BYTES };
}

/** `file` has `path` and `size_bytes`, and `address` is that of its content. */
export function Preview({ file, address }) {
  const extension = file.path.split(".").at(-1).toLowerCase();
  const large = file.size_bytes > MOST_BYTES;
  const key = large ? null : `${address} ${file.size_bytes}`;
  const { data: { image, text, cut, binary } = {}, error } = useLoad(key, () => contentOf(address, extension), { once: true });
  const [view, setView] = useState("page");
  const isMarkdown = text !== undefined && ["md", "markdown"].includes(extension);
  return html`
    <section class="preview" aria-label="Preview">
      <header>
        <code>${inWorkspace(file.path)}</code><small>${size(file.size_bytes)}</small>
        ${isMarkdown && html`<${Choice} label="View" options=${{ page: "Page", source: "Source" }} value=${view} onChange=${setView} />`}
        <${ActionButton} icon="Download" action=${() => download(address, file.path)}>Download<//>
      </header>
      <${Problem} error=${error} />
      ${image && html`<img src=${image} alt=${file.path} />`}
      ${text !== undefined && html`<${isMarkdown && view === "page" ? Markdown : Code} text=${text} />`}
      ${cut && html`<p class="none">This is the first ${size(MOST_TEXT_BYTES)}.</p>`}
      ${(large || binary) && html`
        <${Empty} icon="File" title="No preview">${large ? "It is too large." : "It is neither text nor an image."}<//>
      `}
    </section>
  `;
}
