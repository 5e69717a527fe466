// How each kind of item looks. Deltas go to the node of class `live`.

import { element } from "./dom.js";

const COLOUR_CODES = /\x1b\[[0-9;?]*[A-Za-z]/g;
const CHANGES = { add: "Created", delete: "Deleted", update: "Edited" };
const SUBAGENT_CALLS = {
  create_subagent_call: "Started a sub-agent",
  send_subagent_input_call: "Wrote to a sub-agent",
  wait_for_subagents_call: "Waited for sub-agents",
  resume_subagent_call: "Resumed a sub-agent",
  interrupt_subagent_call: "Interrupted a sub-agent",
  close_subagent_call: "Closed a sub-agent",
};

export const withoutColour = (text) => text.replace(COLOUR_CODES, "");

export function textOf(parts) {
  return typeof parts === "string" ? parts : (parts ?? []).map((p) => p.text ?? "[image]").join("\n");
}

/** `shorten` makes a path relative to the workspace. */
export function itemNode(item, shorten) {
  switch (item.type) {
    case "message":
      return element("div", { className: `message ${item.role} live` }, textOf(item.content));
    case "reasoning":
      return element("div", { className: "reasoning live" }, textOf(item.summary));
    case "command_execution": {
      const output = block(withoutColour(item.output ?? ""), "live");
      return card(item, "$", item.command, [output], { open: true });
    }
    case "function_call":
      return functionCall(item, shorten);
    case "function_call_output":
      return card(item, "Result", item.call_id, [block(item.error ?? textOf(item.output))]);
    case "mcp_call": {
      const body = [json(item.arguments), block(item.error ?? item.output ?? "")];
      return card(item, "Called", `${item.server_label}.${item.name}`, body);
    }
    case "web_search_call":
      return card(item, "Searched", item.action.query, []);
    default:
      return card(item, SUBAGENT_CALLS[item.type] ?? item.type, "", [block(textOf(item.content))]);
  }
}

function functionCall(item, shorten) {
  const changes = item.x_agent_sandbox.differences.includes("native_tool") && fileChanges(item);
  if (!changes) return card(item, "Called", item.name, [json(item.arguments)]);
  const cards = changes.map(({ verb, paths, lines }) =>
    card(item, verb, paths.map(shorten).join(" → "), [diff(lines)], { open: true }),
  );
  return element("div", { className: "changes" }, ...cards);
}

/** Each CLI's own file tools, in one form. A model may have sent any arguments at all. */
function fileChanges({ name, arguments: given }) {
  const hasText = (...keys) => keys.every((key) => typeof given?.[key] === "string");
  if (name === "file_change") {
    return given.changes.map(({ kind, path, diff }) => ({
      verb: CHANGES[kind.type],
      paths: [path, kind.move_path].filter(Boolean),
      lines: signed({ add: "+", delete: "-", update: "" }[kind.type], diff),
    }));
  }
  if (name === "write_file" && hasText("file_path", "content")) {
    return [{ verb: "Wrote", paths: [given.file_path], lines: signed("+", given.content) }];
  }
  if (name === "edit" && hasText("file_path", "old_string", "new_string")) {
    const lines = [...signed("-", given.old_string), ...signed("+", given.new_string)];
    return [{ verb: "Edited", paths: [given.file_path], lines }];
  }
  return null;
}

function signed(sign, text) {
  return text ? text.replace(/\n$/, "").split("\n").map((line) => sign + line) : [];
}

function diff(lines) {
  const kinds = { "+": "added", "-": "removed", "@": "hunk" };
  const node = block("", "diff");
  for (const line of lines) node.append(element("span", { className: kinds[line[0]] ?? "" }, line));
  return node;
}

const block = (text, className = "") => element("pre", { className }, text);
const json = (value) => block(JSON.stringify(value, null, 2));

function card(item, verb, subject, body, { open = item.status === "failed" } = {}) {
  const summary = element(
    "summary",
    {},
    element("span", { className: "verb" }, verb),
    element("code", {}, subject),
    element("span", { className: "outcome" }, outcome(item)),
  );
  return element("details", { className: `card ${item.status}`, open }, summary, ...body);
}

function outcome({ status, exit_code }) {
  if (exit_code) return `exit ${exit_code}`;
  return { in_progress: "running", incomplete: "cut short", failed: "failed" }[status];
}
