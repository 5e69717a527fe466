// The address is `#/screen/id/tab/part?query`, so that every view has a link.

import { withQuery } from "../api.js";
import { useEffect, useState } from "../vendor/preact.min.js";

function currentRoute() {
  const [path, query] = location.hash.slice(1).split(/\?(.*)/);
  // These go into the API's paths, so they can be nothing but names.
  const names = path.split("/").filter((name) => /^[\w-]+$/.test(name));
  const [screen = "sessions", id, tab, part] = names[0]?.startsWith("sess_") ? ["sessions", ...names] : names;
  return { screen, id, tab, part, query: Object.fromEntries(new URLSearchParams(query)) };
}

export function useRoute() {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const follow = () => setRoute(currentRoute());
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}

export const go = (link) => (location.hash = link);

/** A link within the present screen, which keeps the list's filters. */
export function within(...names) {
  const { screen, query: { q, activity, agent } } = currentRoute();
  return withQuery(["#", screen, ...names.filter(Boolean)].join("/"), { q, activity, agent });
}

/** Adds no step to the browser's history. */
export function changeQuery(changes) {
  location.replace(withQuery(location.hash.split("?")[0] || "#/sessions", { ...currentRoute().query, ...changes }));
}

export function useTitle(title) {
  useEffect(() => {
    if (title) document.title = `${title} · Agent Sandbox`;
  }, [title]);
}
