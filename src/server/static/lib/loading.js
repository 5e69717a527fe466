// Hooks for reading from the API, and for acting on it.

import { changes, get, withQuery } from "../api.js";
import { useEffect, useRef, useState } from "../vendor/preact.min.js";

export const LIVE = { every: 3000 };
const RETRY_MS = 2000;

/**
 * `{ data, error }` of `load()`, which runs for each new `key` that is not null.
 *
 * It runs again after a passing fault, after a change unless it is `once`, and `every` so many
 * milliseconds while the tab is in view. With `keep`, the last key's data stays until there is new.
 */
export function useLoad(key, load, { every, once, keep } = {}) {
  const [state, setState] = useState({});
  useEffect(() => {
    if (key === null) return;
    const life = new AbortController();
    let timer, running, again;

    async function run() {
      clearTimeout(timer);
      if (running) return (again = true);
      running = true;
      const { data, error } = await load().then((data) => ({ data }), (error) => ({ error }));
      if (life.signal.aborted) return;
      // What was loaded outlasts a passing fault, but not a refusal such as a 404.
      setState((old) => ({ key, error, data: error && !error.lasting && old.key === key ? old.data : data }));
      const wait = again ? 1 : error ? !error.lasting && RETRY_MS : !document.hidden && every;
      running = again = false;
      if (wait) timer = setTimeout(run, wait);
    }

    if (!once) changes.addEventListener("change", run, life);
    if (every) document.addEventListener("visibilitychange", () => document.hidden || run(), life);
    run();
    return () => {
      life.abort();
      clearTimeout(timer);
    };
  }, [key, every]);
  return state.key === key ? state : { data: keep ? state.data : undefined };
}

export const useGet = (path, options) => useLoad(path, () => get(path), options);

/** One page of a list at a time. `cursor` is what the list calls that parameter. */
export function usePages(path, query = {}, { cursor = "after", ...options } = {}) {
  const list = withQuery(path, query);
  const [trail, setTrail] = useState({});
  const cursors = trail.list === list ? trail.cursors : [];
  const address = withQuery(path, { limit: 50, ...query, [cursor]: cursors.at(-1) });
  const { data, error } = useGet(address, { keep: true, ...options });
  const next = data?.next ?? data?.last_id;
  const turnTo = (cursors) => () => setTrail({ list, cursors });
  return {
    entries: data?.data,
    error,
    number: cursors.length + 1,
    previous: cursors.length ? turnTo(cursors.slice(0, -1)) : null,
    next: data?.has_more && next !== cursors.at(-1) ? turnTo([...cursors, next]) : null,
  };
}

/** `run(action)` keeps a second press from acting twice, and keeps the error for showing. */
export function useAction() {
  const [state, setState] = useState({});
  const running = useRef(false);

  async function run(action) {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    try {
      await action();
      setState({});
    } catch (error) {
      setState({ error });
    } finally {
      running.current = false;
    }
  }

  return { ...state, run };
}

/** State that outlasts a reload of this tab. */
export function useKept(name, initial) {
  const key = `agent-sandbox-${name}`;
  const read = () => JSON.parse(sessionStorage.getItem(key)) ?? initial;
  const [value, setValue] = useState(read);

  function keep(value) {
    setValue(value);
    if (value === initial) sessionStorage.removeItem(key);
    else sessionStorage.setItem(key, JSON.stringify(value));
  }

  return [value, keep];
}
