import { spawnSync } from "node:child_process";

/**
 * Gives one event to the hook. Any failure is an empty reply.
 * Synchronous, so that events keep their order and no hook waits on a busy harness or outlives it.
 */
function send(payload) {
  try {
    const input = JSON.stringify({ ...payload, pid: process.pid });
    const options = { input, encoding: "utf8", timeout: HOOK_TIMEOUT_MS, windowsHide: true };
    return JSON.parse(spawnSync(HOOK[0], HOOK.slice(1), options).stdout) ?? {};
  } catch {
    return {};
  }
}

/** The words in a message's content, which is text or a list of parts. */
function wordsOf(content) {
  if (!Array.isArray(content)) return String(content ?? "");
  const written = content.filter((part) => part.type === "text" && !part.synthetic);
  return written.map((part) => part.text).join("\n");
}
