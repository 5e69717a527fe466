// Swagger UI, with a section for each operation's rules.
// `make spec` puts this file in its page, and so it imports nothing.

const FEW_RULES = 12;
const DEEPEST_GROUP = 3;

export function showReference(spec, domNode, options) {
  document.documentElement.classList.toggle("dark-mode", matchMedia("(prefers-color-scheme: dark)").matches);
  const withRules = (Responses, { React: { createElement: h, Fragment } }) => (props) =>
    h(Fragment, null, h(Responses, props), section(h, spec, props.path, props.method));
  SwaggerUIBundle({
    spec: forViewer(spec),
    domNode,
    deepLinking: true,
    docExpansion: "none", // from 150 rows on, Swagger UI 5.35 draws only those in view, and jumps
    defaultModelsExpandDepth: 0,
    validatorUrl: null,
    plugins: [{ wrapComponents: { responses: withRules } }, withFixedBase],
    ...options,
  });
}

/** Swagger UI 5.35 gives a value the type `never` for any `not` that names no type. This means the same. */
function forViewer(spec) {
  return JSON.parse(JSON.stringify(spec), (key, node) => (key === "not" && !node.type ? { anyOf: [node] } : node));
}

/** Swagger UI 5.35 resolves no `$ref` on a `file:` page. All are internal, so any base will do. */
function withFixedBase({ fn: { resolveSubtree: resolve } }) {
  const baseDoc = "https://reference.invalid/";
  return { fn: { resolveSubtree: (spec, path, options) => resolve(spec, path, { ...options, baseDoc }) } };
}

function section(h, spec, path, method) {
  const item = spec.paths[path]; // a webhook has none
  const rules = item ? rulesOf(spec, item[method], item.parameters ?? []) : [];
  if (!rules.length) return null;
  const prose = (text) => text.split("`").map((part, index) => (index % 2 ? h("code", null, part) : part));
  const entry = ({ status = 400, code, message, description, fields, lifted_by, only_with, example }) => {
    const isOwn = example.operation === item[method].operationId;
    const sample = isOwn ? requestOf(spec, example) : valueOf(example);
    const facts = [
      fields.length && `Applies to \`${fields.join("`, `")}\`.`,
      lifted_by && `Lifted by \`${lifted_by}\`.`,
      only_with && `Only with \`${only_with}\`.`,
      sample && (isOwn ? "For example:" : "A value that is refused:"),
    ];
    return h(
      "details",
      { className: "rule" },
      h("summary", null, h("b", null, `${status} ${code}`), h("span", null, ...prose(message ?? description))),
      h("p", null, ...prose(facts.filter(Boolean).join(" "))),
      sample && h("pre", null, sample),
    );
  };
  const listed = (members, depth) => {
    const groups = members.length > FEW_RULES && depth < DEEPEST_GROUP ? byField(members, depth + 1) : [];
    if (groups.length < 2) return members.map(entry);
    return groups.map(([name, inside]) =>
      h(
        "details",
        { className: "rule-group" },
        h("summary", null, name ? h("code", null, name) : "The whole request", h("small", null, inside.length)),
        ...listed(inside, depth + 1),
      ),
    );
  };
  const heading = h("div", { className: "opblock-section-header" }, h("h4", null, "Rules"));
  return h("div", { className: "rules" }, heading, ...listed(rules, 0));
}

/** Pairs of a field's first `depth` names and the rules for what lies there. */
function byField(rules, depth) {
  const nameOf = (field) => field.replace(/\[\d*\]/g, "").split(".").slice(0, depth).join(".");
  const groups = new Map();
  for (const rule of rules)
    for (const [name, fields] of rule.fields.length ? Map.groupBy(rule.fields, nameOf) : [["", []]])
      groups.set(name, [...(groups.get(name) ?? []), { ...rule, fields }]);
  return [...groups].sort(([one], [other]) => one.localeCompare(other));
}

/** Of a request to another operation that shares the rule, only the value at fault holds here too. */
function valueOf({ param = "", body, merge, query, headers }) {
  const request = { ...headers, ...query, ...body, ...merge };
  const value = param.split(/[.[\]]+/).filter(Boolean).reduce((node, key) => node?.[key], request);
  return param ? JSON.stringify(value, null, 2) : undefined;
}

function operationsOf(spec) {
  return Object.entries(spec.paths).flatMap(([path, item]) =>
    Object.entries(item).map(([method, operation]) => ({ path, method, operation })),
  );
}

const target = (spec, reference) => reference.split("/").slice(1).reduce((node, key) => node[key], spec);
const followed = (spec, node) => (node?.$ref ? target(spec, node.$ref) : node);

/** Those that need state, then each `x-refusal` that the request's schemas lead to. */
export function rulesOf(spec, operation, shared) {
  const fields = new Map();

  function visit(schema, field, trail = []) {
    if (typeof schema !== "object" || trail.includes(schema)) return;
    const enter = (child, name = field) => visit(child, name, [...trail, schema]);
    const rule = schema["x-refusal"];
    if (rule) fields.set(rule, (fields.get(rule) ?? new Set()).add(rule.param ?? field));
    if (schema.$ref) enter(target(spec, schema.$ref));
    const { allOf, anyOf, oneOf, then, else: otherwise, not, propertyNames } = schema;
    for (const child of [allOf, anyOf, oneOf, then, otherwise, not, propertyNames].flat()) enter(child);
    for (const child of [schema.items, schema.contains, schema.prefixItems].flat()) enter(child, `${field}[]`);
    const others = { ...schema.patternProperties, "": schema.additionalProperties };
    const inside = (name) => (field ? `${field}.${name}` : name);
    for (const [name, child] of Object.entries(schema.properties ?? {})) enter(child, inside(name));
    for (const child of Object.values(others)) enter(child, inside("*"));
  }

  for (const parameter of [...shared, ...(operation.parameters ?? [])]) {
    const { schema, name } = followed(spec, parameter);
    visit(schema, name);
  }
  const bodies = Object.values(followed(spec, operation.requestBody)?.content ?? {});
  for (const { schema } of bodies) visit(schema, "");

  const stateful = (operation["x-rules"] ?? []).map((rule) => followed(spec, rule));
  return [...stateful.map((rule) => [rule, [rule.param]]), ...fields].map(([rule, names]) => ({
    ...rule,
    fields: [...names].filter(Boolean),
    example: { operation: operation.operationId, ...rule.example },
  }));
}

/** An example as an HTTP request. docs/contract.md says what each of its keys means. */
function requestOf(spec, example) {
  const { path, method, operation } = operationsOf(spec).find(
    (each) => each.operation.operationId === example.operation,
  );
  const known = example.unknown_id ? path.replace(/\{\w+\}(?!.*\{)/, "unknown") : path;
  const url = known.replace(/\{(\w+)\}/g, (_, name) => example.path?.[name] ?? `$${name}`);
  const query = `${new URLSearchParams(example.query)}`.replaceAll("%24", "$");
  const usual = followed(spec, operation.requestBody)?.content["application/json"]?.example;
  const body = example.merge ? { ...usual, ...example.merge } : (example.body ?? usual);
  return [
    `${method.toUpperCase()} ${url}${query && `?${query}`}`,
    ...Object.entries(example.headers ?? {}).map(([name, value]) => `${name}: ${value}`),
    ...(body ? ["", JSON.stringify(body, null, 2)] : []),
  ].join("\n");
}
