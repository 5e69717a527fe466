// The console's two views, a new session and an open one, and the form that they share.

import { list, post } from "./api.js";
import { byId, element, say } from "./dom.js";
import { refreshSessions, SESSIONS, showOlder } from "./sessions.js";
import { forgetToken, token } from "./token.js";
import { watch } from "./watch.js";

const REFRESH_MS = 10_000;

const drafts = new Map();
let view = { path: null, closer: new AbortController() };

function route() {
  const id = location.hash.slice(1);
  drafts.set(view.path, byId("message").value);
  view.closer.abort();
  view = { path: /^\w+$/.test(id) ? `${SESSIONS}/${id}` : null, closer: new AbortController() };
  document.body.className = view.path ? "open" : "new";
  for (const place of ["problem", "connection", "state"]) say(place, null);
  byId("title").textContent = view.path ? "Session" : "New session";
  byId("session-id").textContent = "";
  byId("cancel").hidden = true;
  byId("send").textContent = view.path ? "Send" : "Start";
  byId("message").placeholder = view.path ? "Send a follow-up" : "What should the agent do?";
  byId("message").value = drafts.get(view.path) ?? "";
  showList(false);
  if (view.path) watch(view.path, view.closer.signal);
  refreshSessions();
}

function showList(shown) {
  byId("menu").ariaExpanded = shown;
  document.body.classList.toggle("listing", shown);
}

async function send() {
  const { path } = view;
  const input = byId("message").value;
  const response = await (path
    ? post(`${path}/events`, { events: [{ type: "agent.session.input.message", input }] })
    : post(SESSIONS, { ...choices(), input }));
  drafts.delete(path);
  if (path !== view.path) return;
  byId("message").value = byId("message").value.replace(input, "");
  byId("turns").scrollTop = byId("turns").scrollHeight;
  if (!path) location.hash = (await response.json()).id;
}

function choices() {
  // Where the policy closes the list of CLIs, the server chooses.
  const adapter = byId("cli").value || undefined;
  return {
    adapter,
    agent: { model: byId("model").value.trim() || adapter },
    environment: { type: byId("workspace").value },
  };
}

const cancel = () => post(`${view.path}/events`, { events: [{ type: "agent.session.input.cancel" }] });

async function offerChoices() {
  const { entries: runtimes } = await list("v1/agents/runtimes");
  const option = ({ id, version, problem, default: selected }) =>
    element("option", { value: id, selected }, `${id} ${problem ? "(not ready)" : version}`);
  byId("cli").replaceChildren(...runtimes.map(option));
  byId("cli").onchange = () => say("cli-problem", runtimes[byId("cli").selectedIndex].problem);
  byId("cli").onchange();
}

/** Runs `action` with its button off, so that a double click acts once. */
async function press(button, action) {
  if (button.disabled) return;
  button.disabled = true;
  say("problem", null);
  await action().catch((error) => say("problem", error.message));
  button.disabled = false;
}

byId("composer").onsubmit = (event) => {
  event.preventDefault();
  press(byId("send"), send);
};
byId("message").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  byId("composer").requestSubmit();
};
byId("cancel").onclick = () => press(byId("cancel"), cancel);
byId("older").onclick = showOlder;
byId("sign-out").onclick = forgetToken;
byId("menu").onclick = () => showList(!document.body.classList.contains("listing"));
byId("sidebar").onclick = (event) => event.target.closest("a") && showList(false);
addEventListener("hashchange", route);
addEventListener("focus", refreshSessions);
setInterval(() => document.hidden || refreshSessions(), REFRESH_MS);

route();
await press(byId("send"), offerChoices);
byId("sign-out").hidden = !token();
