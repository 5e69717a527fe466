// Node runs this before Qwen Code, and before the launcher that may stand in front of it.
const childProcess = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { StringDecoder } = require("node:string_decoder");

const MAX_LIVE_BYTES = 1024 * 1024;
const write = process.stdout.write.bind(process.stdout);

function report(child, script) {
  const notify = (method, params) =>
    write(`${JSON.stringify({ jsonrpc: "2.0", method, params: { pid: child.pid, ...params } })}\n`);
  let size = 0;
  notify("command/started", { script });
  for (const stream of [child.stdout, child.stderr]) {
    const decoder = new StringDecoder();
    stream?.on("data", (chunk) => {
      if (size > MAX_LIVE_BYTES) return;
      size += chunk.length;
      notify("command/output", { text: decoder.write(chunk), cut: size > MAX_LIVE_BYTES });
    });
  }
}

if (path.basename(process.argv[1] ?? "") === "cli.js") {
  delete process.env.NODE_OPTIONS;
  const start = JSON.parse(fs.readFileSync(path.join(__dirname, "start.json"), "utf8"));

  // On a real command line they would be cut at 128 KiB, and other users could read them.
  process.argv.push(...start.arguments);

  // Qwen Code 0.24 rewrites a workspace's settings file, even one that it does not trust.
  const existsSync = fs.existsSync;
  fs.existsSync = (file) => file !== start.workspaceSettings && existsSync(file);

  // It also keeps a command's output to itself until the command has ended.
  const spawn = childProcess.spawn;
  childProcess.spawn = (...given) => {
    const child = spawn(...given);
    const [, args, options] = given;
    if (options?.env?.QWEN_CODE && args[0] === "-c") report(child, args[1]);
    return child;
  };

  require("node:module").syncBuiltinESMExports();
}
