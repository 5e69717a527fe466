// The request that makes a session, as a program.

import { token } from "../token.js";

const baseUrl = () => new URL("v1", location).href;
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** A request holds only texts, lists and objects, and their JSON is Python and TypeScript too. */
function literal(value, key = JSON.stringify) {
  if (typeof value === "string") return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map((each) => literal(each, key)).join(", ")}]`;
  return `{${Object.entries(value).map(([name, each]) => `${key(name)}: ${literal(each, key)}`).join(", ")}}`;
}

function python({ body, headers }) {
  const given = Object.entries({ ...body, ...(headers && { extra_headers: headers }) });
  return `${token() ? "import os\n\n" : ""}from openai import OpenAI

client = OpenAI(base_url="${baseUrl()}", api_key=${token() ? 'os.environ["ABX_SERVER_TOKEN"]' : '"unused"'})

with client.beta.agents.sessions.create(
${given.map(([name, value]) => `    ${name}=${literal(value)},\n`).join("")}    stream=True,
) as stream:
    print(stream.get_final_result().output_text)
`;
}

function typescript({ body, headers }) {
  const fields = Object.entries(body).map(([name, value]) => `  ${name}: ${literal(value, String)},\n`);
  return `import OpenAI from "openai";

const client = new OpenAI({ baseURL: "${baseUrl()}", apiKey: ${token() ? "process.env.ABX_SERVER_TOKEN" : '"unused"'} });

const stream = await client.beta.agents.sessions.create({
${fields.join("")}  stream: true,
}${headers ? `, ${literal({ headers })}` : ""});
for await (const event of stream) {
  if (event.type === "agent.session.turn.output_text.done") console.log(event.text);
  if (event.type === "error") throw new Error(event.error.message);
}
`;
}

function curl({ body, headers }) {
  return [
    `curl -sN ${quoted(`${baseUrl()}/agents/sessions`)}`,
    ...(token() ? ['-H "Authorization: Bearer $ABX_SERVER_TOKEN"'] : []),
    ...Object.entries({ "Content-Type": "application/json", ...headers }).map((pair) => `-H ${quoted(pair.join(": "))}`),
    `-d ${quoted(JSON.stringify({ ...body, stream: true }, null, 2))}\n`,
  ].join(" \\\n  ");
}

export const SNIPPETS = { Python: python, TypeScript: typescript, curl };
