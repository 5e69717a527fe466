// A session's turns as they happen, with what waits behind them and the way to answer.

import { duration, inWorkspace, joined, tokens, words } from "../lib/format.js";
import { LIVE, useAction, useGet } from "../lib/loading.js";
import { within } from "../lib/route.js";
import { useFollowing } from "../lib/scrolling.js";
import { switchFor, useFeature } from "../lib/server.js";
import { ActionButton, Badge, Button, Empty, LinkButton, Problem } from "../ui/controls.js";
import { html, useLayoutEffect, useRef } from "../vendor/preact.min.js";
import { RequiredActions } from "./actions.js";
import { Composer, focusComposer } from "./composer.js";
import { Items, UserMessage } from "./items.js";

const MOST_ARTIFACTS = 6;

export function Conversation({ live }) {
  const { pane, following, toEnd } = useFollowing(true);
  const { session, path, items, isBusy } = live;
  const waiting = useGet(isBusy ? `${path}/inputs?order=asc&limit=100` : null, LIVE).data?.data ?? [];
  const artifacts = useGet(live.isAtExecutor ? null : `${path}/artifacts?limit=100`).data?.data ?? [];
  const byTurn = Map.groupBy(items, (item) => item.turn_id);
  const behind = waiting.filter((input) => !byTurn.has(input.turn_id));
  const loadEarlier = useEarlier(live, pane);
  live.following = following;

  const turn = ([id, own]) => html`
    <section key=${id} class="turn">
      <${Items} items=${own} session=${session} among=${items} />
      <${TurnEnd} live=${live} turn=${live.turns.get(id)} artifacts=${artifacts.filter((each) => each.turn_id === id)} />
    </section>
  `;
  return html`
    <div class="transcript" ref=${pane} tabindex="0" role="region" aria-label="Conversation">
      <div>
        ${live.hasEarlier && html`<${ActionButton} kind="earlier" icon="ArrowUp" action=${loadEarlier}>Show earlier<//>`}
        ${!items.length && html`<${Empty} icon="MessagesSquare" title="No messages yet" />`}
        <div class="turns">${[...byTurn].map(turn)}</div>
        ${!live.deleted && html`<${RequiredActions} live=${live} />`}
        <div class="turn">${behind.map((input) => html`<${Waiting} key=${input.id} input=${input} />`)}</div>
      </div>
    </div>
    <div class="dock">
      ${!following && html`
        <${Button} kind="to-end" icon="ArrowDown" label="Go to the end" onClick=${() => (toEnd(), pane.current.focus())} />
      `}
      <${Problem} error=${session.error && { message: session.error }} />
      ${!live.deleted && html`<${Reply} live=${live} hasNext=${behind.length > 0 || live.unfinished.length > 1} onSent=${toEnd} />`}
    </div>
  `;
}

/** What is in view stays where it is while earlier items are put above it. */
function useEarlier(live, pane) {
  const held = useRef(null);
  useLayoutEffect(() => {
    if (!held.current || held.current.first === live.items[0]) return;
    pane.current.scrollTop = pane.current.scrollHeight - held.current.below;
    held.current = null;
    if (!live.hasEarlier) pane.current.focus({ preventScroll: true });
  });
  return () => {
    held.current = { first: live.items[0], below: pane.current.scrollHeight - pane.current.scrollTop };
    return live.loadEarlier();
  };
}

function TurnEnd({ live, turn, artifacts }) {
  if (!turn || (live.deleted && !turn.completed_at)) return null;
  const { id, session_id, error, started_at, completed_at } = turn;
  const paused = ["requires_action", "budget_reached"].includes(live.session.status);
  // No event tells that a turn waits or goes on. That shows on the session.
  const status = completed_at ? turn.status : paused ? "waiting" : started_at ? "running" : "queued";
  const seconds = completed_at - started_at;
  const evaluation = live.evaluations.get(id);
  const leftOut = turn.x_agent_sandbox.left_out_count;
  const link = (artifact, text) => html`<${LinkButton} icon="File" href=${within(session_id, "artifacts", artifact?.id)}>${text}<//>`;
  return html`
    <${Problem} error=${error} />
    ${artifacts.length > 0 && html`
      <div class="artifacts">
        ${artifacts.toReversed().slice(0, MOST_ARTIFACTS).map((each) => link(each, inWorkspace(each.path)))}
        ${artifacts.length > MOST_ARTIFACTS && link(null, "More…")}
      </div>
    `}
    <footer>
      <${Badge} status=${status} />
      ${joined(
        error && words(error.code),
        started_at && completed_at && (seconds ? duration(seconds) : "under 1 s"),
        tokens(turn.usage),
        leftOut && `files that did not become artifacts: ${leftOut}`,
      )}
    </footer>
    ${evaluation && html`
      <div class="aside"><${Badge} status=${evaluation.verdict ?? evaluation.status} /> Grader: ${evaluation.feedback ?? evaluation.error?.message}</div>
    `}
  `;
}

function Waiting({ input }) {
  const fate = input.turn_id
    ? "Queued. It starts when the turn before it ends or is cancelled."
    : "Not taken up yet. If this turn ends or is cancelled first, it starts the next.";
  return html`
    <div class="pending">
      <${UserMessage} content=${input.content} />
      <small>${fate}</small>
    </div>
  `;
}

function Reply({ live, hasNext, onSent }) {
  const steers = useFeature("steering");
  const cancelling = useAction();
  const { isBusy } = live;

  function cancel() {
    focusComposer();
    cancelling.run(() => live.send({ type: "agent.session.input.cancel" }));
  }

  const during = steers ? "A message joins the running turn." : `A message waits for this turn. ${switchFor("steering")} lets it join.`;
  return html`
    <${Problem} error=${cancelling.error} />
    <${Composer} draft=${live.session.id} placeholder="Send a follow-up" hint=${isBusy && during}
      verb=${!isBusy ? "Send" : steers ? "Steer" : "Queue"}
      onSend=${(input) => live.send({ type: "agent.session.input.message", input }).then(onSent)}>
      ${isBusy && html`
        <${Button} icon="CircleStop" off=${cancelling.busy} onClick=${cancel}>${hasNext ? "Cancel, and start the next" : "Cancel turn"}<//>
      `}
    <//>
  `;
}
