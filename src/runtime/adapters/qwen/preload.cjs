// Node runs this before Qwen Code, and before the launcher that may stand in front of it.
const childProcess = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { StringDecoder } = require("node:string_decoder");
const { isMainThread } = require("node:worker_threads");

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

// Qwen Code 0.24 stops reading at a command's exit, which on a busy machine can overtake its
// output. Two steps of the event loop let the pipes be polled once more.
function delayExit(child) {
  const emit = child.emit.bind(child);
  child.emit = (name, ...values) => {
    if (name !== "exit" && name !== "close") return emit(name, ...values);
    setImmediate(() => setImmediate(emit, name, ...values));
    return true;
  };
}

// The server cannot write to a command's sockets, so it leaves its reasons in files.
function passOnNotes(child, { refusalNote, killNote }) {
  child.prependListener("exit", (_, signal) => {
    for (const name of signal === "SIGKILL" ? [refusalNote, killNote] : [refusalNote]) {
      const note = path.join(__dirname, "..", name);
      try {
        child.stderr.emit("data", fs.readFileSync(note));
        fs.unlinkSync(note);
      } catch {
        // There is none.
      }
    }
  });
}

// Nothing tells a launcher from Qwen Code until it passes our arguments on. Its child then gets
// this script in their place, so no file's name matters.
function followLauncher(ours, nodeOptions) {
  for (const name of ["spawn", "spawnSync", "execFileSync", "fork"]) {
    const original = childProcess[name];
    childProcess[name] = (...given) => {
      const [file, args, options] = given;
      if (!Array.isArray(args) || !ours.every((each) => args.includes(each))) {
        return original(...given);
      }
      const env = { ...(options?.env ?? process.env), NODE_OPTIONS: nodeOptions };
      const theirs = args.filter((each) => !ours.includes(each));
      return original(file, theirs, { ...options, env });
    };
  }
}

if (isMainThread) {
  const start = JSON.parse(fs.readFileSync(path.join(__dirname, "start.json"), "utf8"));
  followLauncher(start.arguments, process.env.NODE_OPTIONS);
  delete process.env.NODE_OPTIONS;
  require("./integers.cjs");
  require("./internals.cjs");

  // On a real command line they would be cut at 128 KiB, and other users could read them.
  process.argv.push(...start.arguments);

  // Qwen Code 0.24 writes through `Writable.toWeb`, which drops a message while this is set, as our
  // own writes can make it. Without it the message is queued behind ours, and so keeps its place.
  Object.defineProperty(process.stdout, "writableNeedDrain", { value: false });

  // Qwen Code 0.24 rewrites a workspace's settings file, even one that it does not trust.
  const existsSync = fs.existsSync;
  fs.existsSync = (file) => file !== start.workspaceSettings && existsSync(file);

  // After editing another user's file, it sets the mode that the file has, and fails if it may not.
  const chmod = fs.promises.chmod;
  fs.promises.chmod = (file, mode) =>
    chmod(file, mode).catch((error) => {
      if (error.code !== "EPERM" || (fs.statSync(file).mode & 0o7777) !== mode) throw error;
    });

  // It also keeps a command's output to itself until the command has ended.
  const spawn = childProcess.spawn;
  childProcess.spawn = (...given) => {
    const child = spawn(...given);
    const [, args, options] = given;
    if (options?.env?.QWEN_CODE && args[0] === "-c") {
      report(child, args[1]);
      delayExit(child);
      passOnNotes(child, start);
    }
    return child;
  };

  require("node:module").syncBuiltinESMExports();
}
