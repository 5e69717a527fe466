// The token lives in this tab's session storage, and travels only in a header.

import { element } from "./dom.js";

const KEY = "agent-sandbox-token";
let question = null;

export const token = () => sessionStorage.getItem(KEY);

/** The drafts go with it, since the next token may be another owner's. */
export function forgetToken() {
  for (const key of Object.keys(sessionStorage)) if (key.startsWith("agent-sandbox-")) sessionStorage.removeItem(key);
  location.reload();
}

/** Resolves once there is a token to try in place of `refused`. Requests share one question. */
export async function replaceToken(refused) {
  if (token() !== refused) return;
  sessionStorage.removeItem(KEY);
  question ??= ask(refused !== null).finally(() => (question = null));
  await question;
}

function ask(again) {
  const field = element("input", {
    type: "password",
    required: true,
    autocomplete: "off",
    pattern: "[ -~]+",
    title: "A token is plain ASCII.",
  });
  const form = element(
    "form",
    { method: "dialog" },
    element("h2", {}, "This server needs a token"),
    element("p", {}, "It is kept in this tab until you close it."),
    element("label", {}, "Token", field),
    again && element("p", { className: "problem", role: "alert" }, "The server refused that token."),
    element("button", { className: "primary" }, "Continue"),
  );
  const dialog = element("dialog", { className: "token" }, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      // Escape closes a dialog too, and nothing works without an answer.
      if (!field.value.trim() || !field.validity.valid) return dialog.showModal();
      sessionStorage.setItem(KEY, field.value.trim());
      dialog.remove();
      resolve();
    };
  });
}
