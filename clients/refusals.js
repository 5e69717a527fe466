// The refusals that api-smart-diff does not see: `x-rules`, `x-refusal`, `if`/`then` and `not`.

import { isDeepStrictEqual } from "node:util";

const NOTES = new Set(["description", "title", "example", "examples", "x-refusal"]);
const METHODS = ["get", "post", "put", "patch", "delete"];

const target = (spec, reference) => reference.split("/").slice(1).reduce((node, key) => node[key], spec);
const followed = (spec, node) => (node?.$ref ? target(spec, node.$ref) : node);

/** A line for each request that `after` may refuse, and that `before` took. */
export function newRefusals(before, after) {
  const earlier = requestsOf(before);
  return [...requestsOf(after)].flatMap(([name, now]) => {
    const then = earlier.get(name);
    if (!then) return [];
    // Nobody sent a field that did not exist.
    const reachable = now.refusals.filter(({ field }) => field === undefined || then.fields.has(field));
    return reachable.flatMap((refusal) => {
      const alike = then.refusals.filter((old) => old.label === refusal.label && switchesCover(old, refusal));
      if (alike.some((old) => allowsAsMuch(old.condition, refusal.condition))) return [];
      return [`${name}: [${alike.length ? "Changed" : "New"} refusal] ${refusal.label}`];
    });
  });
}

/** Whether the old rule holds on every server on which the new one does. */
function switchesCover({ rule: old }, { rule: now }) {
  const lifters = (rule) => [rule.lifted_by ?? [], rule.also_lifted_by ?? []].flat();
  const stillLifted = lifters(old).every((name) => lifters(now).includes(name));
  return stillLifted && (!old.only_with || old.only_with === now.only_with);
}

/** The same, but for an `enum` or a `type` that moved the way that refuses less. */
function allowsAsMuch(old, now, way = "more", key = null) {
  if ([old, now].some((node) => node === null || typeof node !== "object")) return old === now;
  if ((key === "enum" || key === "type") && [old, now].every(Array.isArray)) {
    const within = (some, all) => some.every((value) => all.some((other) => isDeepStrictEqual(value, other)));
    return (way === "fewer" || within(old, now)) && (way === "more" || within(now, old));
  }
  // More matches of an `if` or a `oneOf` can refuse more as well as less.
  const turned = { not: { more: "fewer", fewer: "more" }[way] ?? way, if: "same", oneOf: "same" };
  const keys = new Set([...Object.keys(old), ...Object.keys(now)]);
  const wayAt = (name) => (Object.hasOwn(turned, name) ? turned[name] : way);
  return [...keys].every((name) => allowsAsMuch(old[name], now[name], wayAt(name), name));
}

function requestsOf(spec) {
  const common = Object.values(spec.components.responses).flatMap((response) => response["x-rules"] ?? []);
  const requests = new Map(common.length ? [["Any operation", { refusals: common.map((rule) => stated(rule)) }]] : []);
  for (const [path, entry] of Object.entries(spec.paths)) {
    const item = followed(spec, entry);
    for (const method of METHODS.filter((name) => item[name]))
      requests.set(`${method.toUpperCase()} ${path}`, requestOf(spec, item[method], item.parameters ?? []));
  }
  return requests;
}

function stated(rule, field = rule.param) {
  return { rule, label: `${rule.status ?? 400} ${rule.code}${field ? ` at ${field}` : ""}` };
}

/** Each field that the request can have, and each refusal with the condition that decides it. */
function requestOf(spec, operation, shared) {
  const refusals = (operation["x-rules"] ?? []).map((rule) => stated(followed(spec, rule)));
  const fields = new Set();

  function visit(schema, field, trail) {
    if (typeof schema !== "object" || trail.includes(schema)) return;
    fields.add(field);
    const enter = (child, name = field) => visit(child, name, [...trail, schema]);
    const add = (refusal, condition) => refusals.push({ ...refusal, field, condition: meaning(condition) });
    const unnamed = (kind) => ({ rule: schema["x-refusal"] ?? {}, label: field ? `${kind} at ${field}` : kind });

    // api-smart-diff judges what lies under these, and each part's own refusals are visited.
    const { properties, items, allOf, anyOf, oneOf, if: test, then, else: otherwise, $ref, ...own } = schema;
    if (schema["x-refusal"]) add(stated(schema["x-refusal"], field), own);
    else if (schema.not) add(unnamed("not"), { not: schema.not });
    if (test && then !== undefined) add(unnamed("if/then"), { if: test, then });
    if (test && otherwise !== undefined) add(unnamed("if/else"), { if: test, else: otherwise });

    if ($ref) enter(target(spec, $ref));
    for (const child of [allOf, anyOf, oneOf, then, otherwise, schema.propertyNames].flat()) enter(child);
    enter(items, `${field}[]`);
    const inside = (name) => (field ? `${field}.${name}` : name);
    for (const [name, child] of Object.entries(properties ?? {})) enter(child, inside(name));
    for (const child of [schema.additionalProperties, Object.values(schema.patternProperties ?? {})].flat())
      enter(child, inside("*"));
  }

  for (const parameter of [...shared, ...(operation.parameters ?? [])]) {
    const { schema, name } = followed(spec, parameter);
    visit(schema, name, []);
  }
  for (const { schema } of Object.values(followed(spec, operation.requestBody)?.content ?? {}))
    visit(schema, "", []);
  return { refusals, fields };
}

/** A schema without its words. A field may have the name of one of those. */
function meaning(node, namesFields = false) {
  if (Array.isArray(node)) return node.map((entry) => meaning(entry));
  if (node === null || typeof node !== "object") return node;
  const kept = Object.entries(node).filter(([key]) => namesFields || !NOTES.has(key));
  return Object.fromEntries(kept.map(([key, value]) => [key, meaning(value, !namesFields && key === "properties")]));
}
