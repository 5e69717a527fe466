// The official Node SDK at work: node clients/sdk.js session|function|response PROMPT
// The SDK reads OPENAI_BASE_URL, and takes the server's token from OPENAI_API_KEY.

import OpenAI from "openai";

const client = new OpenAI();
const { sessions } = client.beta.agents;

const uses = {
  async session(input) {
    const session = await sessions.create({ agent: { model: "codex" }, environment: { type: "openai_hosted" } });
    for await (const event of sessions.stream(session.id, { input })) {
      if (event.type === "agent.session.turn.output_text.delta") console.log(event.delta);
      if (event.type === "agent.session.turn.item.done" && event.item.type === "command_execution") {
        console.log(`$ ${event.item.command}\n${event.item.output.trimEnd()}`);
      }
      if (event.type === "error") throw new Error(event.error.message);
    }
  },

  // The server needs ABX_AGENTS_FEATURES=function_tools.
  async function(input) {
    const weather = {
      type: "function",
      name: "weather",
      description: "Today's weather in a city.",
      parameters: { type: "object", properties: { city: { type: "string" } }, required: ["city"] },
    };
    const session = await sessions.create({
      agent: { model: "codex", tools: [weather] },
      environment: { type: "none" },
    });
    const toolHandlers = { weather: ({ city }) => `Sunny in ${city}.` };
    const result = await sessions.stream(session.id, { input, toolHandlers }).finalResult();
    console.log(result.output_text);
  },

  async response(input) {
    const response = await client.responses.stream({ model: "codex", input }).finalResponse();
    const stored = await client.responses.retrieve(response.id);
    console.log(`${stored.status}: ${stored.output_text}`);
  },
};

const [use, prompt] = process.argv.slice(2);
if (!Object.hasOwn(uses, use) || !prompt) {
  console.error("Usage: node clients/sdk.js session|function|response PROMPT");
  process.exit(2);
}
await uses[use](prompt);
