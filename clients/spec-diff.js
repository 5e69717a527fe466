// Lists what the working tree's spec breaks for a client of the spec at a git ref.
// Exits with 1 if it breaks something, and with 2 if it cannot tell.

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { apiCompare } from "api-smart-diff";
import { parse } from "yaml";
import { newRefusals } from "./refusals.js";

const SPEC = "openapi/agents.yaml";

/** api-smart-diff judges a change by where it stands, so each schema is put where it is used. */
function operations(spec) {
  function inline(node, trail) {
    if (Array.isArray(node)) return node.map((entry) => inline(entry, trail));
    if (node === null || typeof node !== "object") return node;
    const { $ref, contentSchema, ...rest } = node;
    if (contentSchema) return inline(contentSchema, trail);
    const entries = Object.entries(rest).filter(([key]) => key !== "x-refusal" && key !== "x-rules");
    const own = Object.fromEntries(entries.map(([key, value]) => [key, inline(value, trail)]));
    if (!$ref || trail.includes($ref)) return own;
    const target = $ref.split("/").slice(1).reduce((parent, key) => parent[key], spec);
    const inlined = inline(target, [...trail, $ref]);
    const narrows = Object.keys(own).some((key) => key !== "description");
    return narrows ? { allOf: [inlined, own] } : { ...inlined, ...own };
  }
  return { openapi: spec.openapi, paths: inline(spec.paths, []) };
}

/** The comparison is slow, so it is spared the bodies and answers that are the same in both. */
function dropUnchanged(before, after) {
  for (const [path, item] of Object.entries(before.paths)) {
    for (const [method, operation] of Object.entries(item)) {
      const other = after.paths[path]?.[method];
      for (const part of ["requestBody", "responses"]) {
        if (!other || !isDeepStrictEqual(operation[part], other[part])) continue;
        delete operation[part];
        delete other[part];
      }
    }
  }
}

/** Two cases that api-smart-diff 1.0.6 lets pass. */
function isBreaking({ type, action, path, before, after }) {
  const typesIn = (value) => [value].flat();
  const isCondition = path.includes("if") || (path.at(-3) === "then" && !before?.type);
  // This server refuses a field that it does not know.
  const isField = path.at(-2) === "properties" && !isCondition;
  const fieldGone = path.includes("requestBody") && action === "remove" && isField;
  const answerWidened =
    path.includes("responses") &&
    path.at(-1) === "type" &&
    action === "replace" &&
    typesIn(after).some((each) => !typesIn(before).includes(each));
  return type === "breaking" || fieldGone || answerWidened;
}

function compare(ref) {
  const earlier = execFileSync("git", ["show", "--end-of-options", `${ref}:${SPEC}`], {
    encoding: "utf8",
    stdio: "pipe",
    maxBuffer: Infinity,
  });
  const specs = [earlier, readFileSync(SPEC, "utf8")].map((text) => parse(text));
  const [before, after] = specs.map(operations);
  dropUnchanged(before, after);
  const { diffs } = apiCompare(before, after);
  const lines = diffs.filter(isBreaking).map(({ action, description, path: [, path, method, ...rest] }) => {
    return `${method?.toUpperCase() ?? ""} ${path}: ${description ?? `${action} ${rest.join(".")}`}`;
  });
  return [...new Set([...lines, ...newRefusals(...specs)])];
}

const [ref] = process.argv.slice(2);
try {
  const changes = compare(ref);
  console.log([...changes, `Breaking changes since ${ref}: ${changes.length || "none"}.`].join("\n"));
  process.exitCode = changes.length ? 1 : 0;
} catch (error) {
  console.error(`Cannot compare ${SPEC} with ${ref}: ${error.stderr?.trim() ?? error.message}`);
  process.exitCode = 2;
}
