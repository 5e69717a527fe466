// Each CLI's own file tools, in one form.

import { inWorkspace } from "../lib/format.js";
import { between, fromPatch, whole } from "../ui/diff.js";

/** `[{ verb, paths, lines }]`, or null for another tool. A model may have sent any arguments. */
export function fileChanges({ name, arguments: given }, directory) {
  const hasText = (...keys) => keys.every((key) => typeof given?.[key] === "string");
  const short = (path) => (path.startsWith(`${directory}/`) ? path.slice(directory.length + 1) : inWorkspace(path));
  if (name === "file_change") {
    return given.changes.map(({ kind, path, diff }) => ({
      verb: { add: "Created", delete: "Deleted", update: "Edited" }[kind.type],
      paths: [path, kind.move_path].filter(Boolean).map(short),
      lines: kind.type === "update" ? fromPatch(diff) : whole(kind.type === "add" ? "+" : "-", diff),
    }));
  }
  if (name === "write_file" && hasText("file_path", "content")) {
    return [{ verb: "Wrote", paths: [short(given.file_path)], lines: whole("+", given.content) }];
  }
  if (name === "edit" && hasText("file_path", "old_string", "new_string")) {
    return [{ verb: "Edited", paths: [short(given.file_path)], lines: between(given.old_string, given.new_string) }];
  }
  return null;
}
