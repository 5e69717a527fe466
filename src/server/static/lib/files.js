// Files between the server, the page and the user's disk.

import { request } from "../api.js";
import { element } from "../dom.js";

export function dataUrl(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

export const base64 = async (blob) => (await dataUrl(blob)).split(",").at(-1);

/** A plain link could carry the token only in its URL. */
export async function download(address, path) {
  const href = URL.createObjectURL(await (await request(address)).blob());
  element("a", { href, download: path.split("/").at(-1) }).click();
  URL.revokeObjectURL(href);
}

export function pickFiles() {
  return new Promise((resolve) => {
    const input = element("input", { type: "file", multiple: true });
    input.onchange = input.oncancel = () => resolve([...input.files]);
    input.click();
  });
}
