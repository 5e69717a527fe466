// The open session: its heading, its transcript and its artifacts.

import { follow, list, request } from "./api.js";
import { byId, element, say } from "./dom.js";
import { describe, refreshSessions, STATUSES } from "./sessions.js";
import { Transcript } from "./transcript.js";

const NEAR_END_PX = 60;

export function watch(path, signal) {
  const transcript = new Transcript();
  byId("turns").replaceChildren(transcript.node);

  let atExecutor = false; // such a session has no artifacts

  async function showArtifacts() {
    if (atExecutor) return;
    const { entries } = await list(`${path}/artifacts`);
    keepingUp(() => transcript.showArtifacts(entries, (each) => download(path, each).catch(report)));
  }

  function onEvents(events) {
    atExecutor ||= events.some((event) => event.session?.environment.remote_url);
    keepingUp(() => events.forEach((event) => transcript.apply(event)));
    if (events.some((event) => event.turn?.status === "completed")) showArtifacts().catch(report);
    const change = events.findLast((event) => event.session);
    if (change) {
      showHeading(change.session);
      refreshSessions();
    }
  }

  const report = (error) => signal.aborted || say("problem", error.message);
  follow(path, { signal, onEvents, onProblem: (message) => say("connection", message) });
}

function showHeading(session) {
  byId("title").textContent = describe(session);
  byId("session-id").textContent = session.id;
  byId("state").className = `status ${session.status}`;
  say("state", STATUSES[session.status]);
  byId("cancel").hidden = !["in_progress", "requires_action"].includes(session.status);
  if (session.error) say("problem", session.error);
}

/** Whatever was scrolled to its end stays there. A reader who has scrolled back is left alone. */
function keepingUp(change) {
  const panes = [byId("turns"), ...document.querySelectorAll(".in_progress > pre.live")];
  const atEnd = panes.filter((p) => p.scrollHeight - p.scrollTop - p.clientHeight < NEAR_END_PX);
  change();
  for (const pane of atEnd) pane.scrollTop = pane.scrollHeight;
}

/** A plain link could carry the token only in its URL. */
async function download(path, artifact) {
  const response = await request(`${path}/artifacts/${artifact.id}/content`);
  const href = URL.createObjectURL(await response.blob());
  element("a", { href, download: artifact.path.split("/").at(-1) }).click();
  URL.revokeObjectURL(href);
}
