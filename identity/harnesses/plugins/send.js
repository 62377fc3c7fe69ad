import { spawnSync } from "node:child_process";
import { lstatSync, statSync } from "node:fs";
import { connect } from "node:net";

let lastSent = Promise.resolve();
const undelivered = new Set();

// A headless run exits right after its last event, without waiting for plugins.
process.on("exit", () => undelivered.forEach(({ input }) => runHook(input)));

/** Gives one event to agent-id, after all the earlier ones. Any failure is an empty reply. */
function send(payload) {
  const event = { input: JSON.stringify({ ...payload, pid: process.pid }) };
  undelivered.add(event);
  const deliver = async () => {
    const answer = await askServer(event.input).catch(() => undefined);
    undelivered.delete(event);
    const reply = answer ?? runHook(event.input);
    return JSON.parse(reply) ?? {};
  };
  return (lastSent = lastSent.then(deliver).catch(() => ({})));
}

/** Synchronous, so that the hook neither waits on a busy harness nor outlives it. */
function runHook(input) {
  const options = { input, encoding: "utf8", timeout: HOOK_TIMEOUT_MS, windowsHide: true };
  return spawnSync(HOOK[0], HOOK.slice(1), options).stdout;
}

/** Asks this harness's MCP server, as `agent_id_client.py` does. Undefined if it declines. */
function askServer(input) {
  return new Promise((resolve) => {
    const socket = connect(socketPath());
    let received = Buffer.alloc(0);
    let timer = setTimeout(finish, GREETING_TIMEOUT_MS);

    function finish(reply) {
      clearTimeout(timer);
      if (reply === undefined) socket.destroy();
      else socket.end("+");
      resolve(reply);
    }

    socket.on("error", () => finish());
    socket.on("close", () => finish());
    socket.on("data", (chunk) => {
      if (!received.length) {
        clearTimeout(timer);
        timer = setTimeout(finish, HOOK_TIMEOUT_MS);
        socket.write(request(input));
      }
      received = Buffer.concat([received, chunk]);
      const start = received.indexOf("\n") + 1;
      const length = Number(received.subarray(1, start).toString());
      if (start && received.length >= start + length) finish(received.subarray(start).toString());
    });
  });
}

function socketPath() {
  const directory = SOCKET_DIRECTORY + process.getuid();
  const status = lstatSync(directory);
  const isPrivate = status.isDirectory() && status.uid === process.getuid() && !(status.mode & 0o77);
  if (!isPrivate) throw new Error(`${directory} is not private`);
  const namespace = statSync("/proc/self/ns/pid", { throwIfNoEntry: false })?.ino ?? 0;
  return `${directory}/${namespace}-${process.pid}`;
}

function request(input) {
  const argv = HOOK.slice(1);
  const variables = Object.entries(process.env).map(([name, value]) => `${name}=${value}`);
  const counts = [argv.length, variables.length];
  const fields = [INSTALLATION, process.pid, process.cwd(), ...counts, ...argv, ...variables, input];
  const message = fields.join("\0");
  return `${Buffer.byteLength(message)}\n${message}`;
}

/** What agent-id needs to say what a dialog asks. The rest of a tool's input may be large. */
function dialogOf(tool, { questions, description, command, path, filePath } = {}) {
  return { tool, questions, description, command, path: path ?? filePath };
}

/** The words in a message's content, which is text or a list of parts. */
function wordsOf(content) {
  if (!Array.isArray(content)) return String(content ?? "");
  const written = content.filter((part) => part.type === "text" && !part.synthetic);
  return written.map((part) => part.text).join("\n");
}
