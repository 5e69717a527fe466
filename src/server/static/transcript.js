// A session's turns, drawn from its events alone: a replay and a live turn take the same path.

import { element } from "./dom.js";
import { itemNode, withoutColour } from "./items.js";

export class Transcript {
  node = element("div", { className: "transcript" });
  #turns = new Map();
  #items = new Map();
  #directories = new Set();

  apply(event) {
    if (event.session) this.#noteDirectory(event.session.environment.workspace_directory);
    else if (event.turn) this.#showTurn(event.turn);
    else if (event.item) this.#showItem(event.item);
    else if (event.delta) this.#extend(event.item_id, event.delta);
  }

  /** Each goes under the turn that made it. `download` is called with the one that is clicked. */
  showArtifacts(artifacts, download) {
    const byTurn = Map.groupBy(artifacts, (artifact) => artifact.turn_id);
    const button = (artifact) =>
      element(
        "button",
        { title: "Download", onclick: () => download(artifact) },
        element("code", {}, this.#shorten(artifact.path)),
        element("small", {}, size(artifact.size_bytes)),
      );
    for (const [id, turn] of this.#turns) {
      turn.artifacts.replaceChildren(...(byTurn.get(id) ?? []).toReversed().map(button));
    }
  }

  #showTurn(turn) {
    if (!this.#turns.has(turn.id)) {
      const parts = {
        items: element("div", { className: "items" }),
        artifacts: element("div", { className: "artifacts" }),
        footer: element("footer"),
      };
      this.#turns.set(turn.id, parts);
      this.node.append(element("section", { className: "turn" }, ...Object.values(parts)));
    }
    this.#turns.get(turn.id).footer.replaceChildren(
      turn.error ? element("p", { className: "problem", role: "alert" }, turn.error.message) : "",
      element("span", { className: `status ${turn.status}` }, account(turn)),
    );
  }

  #showItem(item) {
    this.#noteDirectory(item.cwd);
    const node = itemNode(item, this.#shorten);
    const earlier = this.#items.get(item.id);
    this.#items.set(item.id, node);
    if (earlier) earlier.replaceWith(node);
    else this.#turns.get(item.turn_id).items.append(node);
  }

  #extend(id, delta) {
    const node = this.#items.get(id);
    const output = node.querySelector("pre.live");
    (output ?? node).append(output ? withoutColour(delta) : delta);
  }

  #noteDirectory(directory) {
    if (directory) this.#directories.add(`${directory}/`);
  }

  #shorten = (path) => {
    const directory = [...this.#directories, "/workspace/"].find((each) => path.startsWith(each));
    return path.slice(directory?.length);
  };
}

function account({ status, error, started_at, completed_at, usage }) {
  const facts = [
    { in_progress: "Working" }[status] ?? status[0].toUpperCase() + status.slice(1),
    error?.code,
    started_at && completed_at && `${completed_at - started_at || "under 1"} s`,
    usage && `${usage.total_tokens.toLocaleString()} tokens`,
  ];
  return facts.filter(Boolean).join(" · ");
}

function size(bytes) {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}
