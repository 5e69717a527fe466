// A client typed from the spec. `api.ts` is what openapi-typescript generates.

import type { components, paths } from "./api.js";

type Schemas = components["schemas"];
type Create = paths["/v1/agents/sessions"]["post"];
type Request = NonNullable<Create["requestBody"]>["content"]["application/json"];
type Session = Create["responses"][200]["content"]["application/json"];

export const request: Request = {
  agent: { model: "codex", instructions: "Be brief." },
  environment: { type: "openai_hosted" },
  input: [{ role: "user", content: [{ type: "input_text", text: "Write hello.txt" }] }],
};

export const tokens = (session: Session): number => session.usage?.total_tokens ?? 0;

export function textOf(event: Schemas["SessionEvent"]): string {
  switch (event.type) {
    case "agent.session.turn.output_text.delta":
      return event.delta;
    case "agent.session.turn.item.done":
      return event.item.type === "command_execution" ? event.item.command : "";
    default:
      return "";
  }
}

export const answerOf = (response: Schemas["Response"]): string[] =>
  response.output.flatMap((item) => (item.type === "message" ? item.content.map((c) => c.text) : []));

// Were a type `unknown` or `any`, its mistake would compile, and tsc would fail on the directive.

// @ts-expect-error There is no such environment.
export const environment: Request = { environment: { type: "docker" } };
// @ts-expect-error A model is a string.
export const model: Request = { agent: { model: 5 } };
// @ts-expect-error A message needs its input.
export const events: Schemas["EventsCreate"] = { events: [{ type: "agent.session.input.message" }] };
// @ts-expect-error An input is a string or a list.
export const response: Schemas["ResponseCreate"] = { model: "codex", input: 5 };
// @ts-expect-error A session is never "done".
export const status: Session["status"] = "done";
