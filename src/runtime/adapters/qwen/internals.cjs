// What needs a way into Qwen Code 0.24's own classes. Its bundler names each of them with
// `Object.defineProperty`, so they can be told apart as they are made, in whichever file.
const { once } = require("node:events");
const fs = require("node:fs");
const path = require("node:path");

let checkingSchema = false;

// Before its first model call, a session checks each tool's schema with a new Ajv, which begins by
// compiling the meta-schema. That is a third of all the work up to the first answer.
function shareMetaSchemas({ prototype }) {
  if (!Object.hasOwn(prototype, "validateSchema")) return;
  const { validateSchema } = prototype;
  const firsts = new Map(); // by class, of which each draft has one
  prototype.validateSchema = function (...given) {
    if (!checkingSchema) return validateSchema.apply(this, given);
    if (!firsts.has(this.constructor)) firsts.set(this.constructor, this);
    return validateSchema.apply(firsts.get(this.constructor), given);
  };
}

function rememberVerdicts(validator) {
  const { compileStrict } = validator;
  const verdicts = new Map(); // by the schema's text
  validator.compileStrict = (schema) => {
    const text = JSON.stringify(schema);
    try {
      checkingSchema = true;
      if (!verdicts.has(text)) verdicts.set(text, compileStrict.call(validator, schema));
    } finally {
      checkingSchema = false;
    }
    return verdicts.get(text);
  };
}

// Answers one model call, so that the code for a turn has been loaded and run before it is needed.
async function dryRun(agent) {
  const chunk = { choices: [{ index: 0, delta: { content: "Ready." }, finish_reason: "stop" }] };
  const model = require("node:http").createServer((request, response) => {
    response.writeHead(200, { "content-type": "text/event-stream", connection: "close" });
    request.resume().on("end", () => {
      response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
    });
  });
  await once(model.listen(0, "127.0.0.1"), "listening");
  const { argv } = agent;
  const openaiBaseUrl = `http://127.0.0.1:${model.address().port}/v1`;
  agent.argv = { ...argv, model: "dry-run", openaiApiKey: "none", openaiBaseUrl };
  try {
    // Elsewhere than the workspace, so that nothing that is remembered by path is about that.
    const cwd = fs.mkdtempSync(path.join(__dirname, "../dry-run-"));
    const { sessionId } = await agent.newSession({ cwd, mcpServers: [] });
    await agent.prompt({ sessionId, prompt: [{ type: "text", text: "Get ready." }] });
    await agent.extMethod("qwen/control/session/close", { sessionId });
  } finally {
    agent.argv = argv;
    model.close();
  }
}

// Each session is configured afresh, from the parsed arguments, the variables and the files.
function takeRequestsOfASpare({ prototype }) {
  const { extMethod } = prototype;
  const language = path.join(__dirname, "output-language.md"); // which is written only at start-up
  let languageRule;
  prototype.extMethod = async function (method, params) {
    if (method === "spare/dry_run") {
      await dryRun(this);
      languageRule = fs.readFileSync(language);
    } else if (method === "spare/adopt") {
      process.chdir(__dirname); // the session's home has been mounted over the one that was here
      if (!fs.existsSync(language)) fs.writeFileSync(language, languageRule);
      Object.assign(this.argv, params.argv);
      Object.assign(process.env, params.env);
    } else {
      return extMethod.call(this, method, params);
    }
    return {};
  };
}

const CHANGES = new Map([
  ["Ajv", shareMetaSchemas],
  ["SchemaValidator", rememberVerdicts],
  ["QwenAgent", takeRequestsOfASpare],
]);

const { defineProperty } = Object;
Object.defineProperty = (target, key, descriptor) => {
  if (key === "name" && target?.prototype) CHANGES.get(descriptor?.value)?.(target);
  return defineProperty(target, key, descriptor);
};
