import { execFile } from "node:child_process";

let lastSent = Promise.resolve();

/** Gives one event to the hook, after all earlier ones. Any failure is an empty reply. */
function send(payload) {
  lastSent = lastSent.then(() => runHook(payload)).then(JSON.parse).catch(() => ({}));
  return lastSent;
}

function runHook(payload) {
  return new Promise((resolve) => {
    const options = { timeout: HOOK_TIMEOUT_MS, windowsHide: true };
    const hook = execFile(HOOK[0], HOOK.slice(1), options, (_error, stdout) => resolve(stdout));
    hook.stdin.on("error", () => {});
    hook.stdin.end(JSON.stringify({ ...payload, pid: process.pid }));
  });
}

/** The words in a message's content, which is text or a list of parts. */
function wordsOf(content) {
  if (!Array.isArray(content)) return String(content ?? "");
  const written = content.filter((part) => part.type === "text" && !part.synthetic);
  return written.map((part) => part.text).join("\n");
}
