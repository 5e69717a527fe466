// An open session, kept up to date: its latest items are listed, and its stream does the rest.

import { announceChange, get, post } from "../api.js";
import { SESSIONS } from "../lib/server.js";
import { follow, pause } from "../lib/stream.js";
import { useEffect, useMemo, useState } from "../vendor/preact.min.js";

const PAGE = 100;
const MOST_FOLLOWED = 300; // items that are kept for a reader who stays at the end
const DRAW_MS = 40;

export function useLiveSession(id) {
  const [, draw] = useState();
  const live = useMemo(() => new LiveSession(id, () => draw({})), [id]);
  useEffect(() => {
    const life = new AbortController();
    live.watch(life.signal);
    return () => life.abort();
  }, [live]);
  return live;
}

class LiveSession {
  session = null;
  problem = null;
  deleted = false;
  following = true;
  turns = new Map();
  evaluations = new Map();
  hasEarlier = false;
  #items = new Map(); // an item is replaced and never changed, so a view can tell what is new
  #turnPage = null;
  #onChange;
  #timer = null;

  constructor(id, onChange) {
    this.path = `${SESSIONS}/${id}`;
    this.#onChange = onChange;
  }

  /** Oldest first. Ids sort in that order. */
  get items() {
    return [...this.#items.keys()].sort().map((id) => this.#items.get(id));
  }

  get unfinished() {
    return [...this.turns.values()].filter((turn) => !turn.completed_at);
  }

  get isBusy() {
    return !this.deleted && this.unfinished.length > 0;
  }

  get isAtExecutor() {
    return Boolean(this.session.environment.remote_url);
  }

  send(event) {
    return post(`${this.path}/events`, { events: [event] });
  }

  async watch(signal) {
    const onProblem = (problem) => this.#note(problem);
    const onEvents = (events) => this.#applyAll(events);
    while (!signal.aborted) {
      try {
        // The position comes first. What happens meanwhile is then both listed and streamed.
        const { replay_after: after } = await get(`${this.path}/position`);
        const [session] = await Promise.all([get(this.path), this.#loadTurns(), this.#loadItems()]);
        await Promise.all([this.#loadMissingTurns(), session.outcome && this.#loadEvaluations(session.outcome)]);
        this.session = session;
        this.#note(null);
        return await follow(this.path, { after, signal, onEvents, onProblem });
      } catch (error) {
        this.#note(error);
        if (error.lasting) return;
        await pause();
      }
    }
  }

  async loadEarlier() {
    await this.#loadItems(this.items[0].id);
    await this.#loadMissingTurns();
    this.#onChange();
  }

  async #loadItems(after) {
    const page = await get(`${this.path}/items`, { limit: PAGE, after });
    for (const item of page.data) this.#items.set(item.id, item);
    this.hasEarlier = page.has_more;
  }

  async #loadTurns(after) {
    this.#turnPage = await get(`${this.path}/turns`, { limit: PAGE, after });
    for (const turn of this.#turnPage.data) this.#putTurn(turn);
  }

  async #loadMissingTurns() {
    while (this.#turnPage.has_more && this.items[0]?.turn_id < this.#turnPage.last_id) {
      await this.#loadTurns(this.#turnPage.last_id);
    }
  }

  async #loadEvaluations(outcome) {
    const page = await get(`${this.path}/outcomes/${outcome.id}/evaluations`, { limit: PAGE });
    for (const evaluation of page.data) this.evaluations.set(evaluation.turn_id, evaluation);
  }

  #note(problem) {
    this.deleted = problem?.code === "resource_not_found" && Boolean(this.session);
    this.problem = problem;
    if (this.deleted) announceChange();
    this.#onChange();
  }

  #applyAll(events) {
    for (const event of events) this.#apply(event);
    if (this.following && this.#items.size > MOST_FOLLOWED) {
      for (const { id } of this.items.slice(0, -MOST_FOLLOWED)) this.#items.delete(id);
      this.hasEarlier = true;
    }
    const newsworthy = (event) => event.session || event.turn || event.subagent || event.item?.role === "user";
    if (events.some(newsworthy)) announceChange();
    this.#timer ??= setTimeout(() => {
      this.#timer = null;
      this.#onChange();
    }, DRAW_MS);
  }

  #apply(event) {
    if (event.session) this.session = event.session;
    else if (event.turn) this.#putTurn(event.turn);
    else if (event.item) this.#putItem(event.item);
    else if (event.evaluation) this.evaluations.set(event.turn_id, event.evaluation);
    else if (event.delta) this.#extend(this.#items.get(event.item_id), event.delta);
  }

  #putTurn(turn) {
    if (!this.turns.get(turn.id)?.completed_at) this.turns.set(turn.id, turn);
  }

  #putItem(item) {
    const known = this.#items.get(item.id);
    // One from before the items in view would hide the gap between it and them.
    if (!known && this.hasEarlier && ![...this.#items.keys()].some((id) => id < item.id)) return;
    if (!known || known.status === "in_progress") this.#items.set(item.id, item);
  }

  #extend(item, delta) {
    if (item?.status === "in_progress") this.#items.set(item.id, { ...item, streamed: (item.streamed ?? "") + delta });
  }
}
