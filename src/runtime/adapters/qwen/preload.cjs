// Node runs this before Qwen Code, and before the launcher that may stand in front of it.
const fs = require("node:fs");
const path = require("node:path");

if (path.basename(process.argv[1] ?? "") === "cli.js") {
  delete process.env.NODE_OPTIONS;
  const start = JSON.parse(fs.readFileSync(path.join(__dirname, "start.json"), "utf8"));

  // On a real command line they would be cut at 128 KiB, and other users could read them.
  process.argv.push(...start.arguments);

  // Qwen Code 0.24 rewrites a workspace's settings file, even one that it does not trust.
  const existsSync = fs.existsSync;
  fs.existsSync = (file) => file !== start.workspaceSettings && existsSync(file);
  require("node:module").syncBuiltinESMExports();
}
