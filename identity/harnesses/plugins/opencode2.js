import { setTimeout as sleep } from "node:timers/promises";

// The adapter knows these by the names that they had in OpenCode 1.
const RENAMED = new Map([
  ["permission.asked", "permission.asked"],
  ["permission.replied", "permission.replied"],
  ["form.created", "question.asked"],
  ["form.replied", "question.replied"],
  ["form.cancelled", "question.rejected"],
  ["session.compaction.ended", "session.compacted"],
]);
const TURN_END = /^session\.execution\.(succeeded|failed|interrupted)$/;

/** The plugin for OpenCode 2. One daemon runs a copy for each folder, whatever the terminal. */
async function setup(ctx) {
  const { sessions, contexts, open, forward } = conversations(async (sessionID) => {
    const info = await ctx.session.get({ sessionID }).catch(() => ({}));
    return { ...info, directory: (info.location ?? ctx.location).directory };
  });
  const notices = new Map(); // session -> id of a user's message -> what the model reads with it
  const inTurn = new Set();
  const executing = new Set(); // sessions in which a script is calling tools
  const withTasks = new Map(); // session -> the tasks that run on after its turn
  const unattended = new Set(); // sessions that nobody has open
  let toolsAreListed;

  async function close(id) {
    if (!sessions.has(id)) return;
    const sent = forward(id, "session.closed");
    for (const each of [sessions, contexts, notices, inTurn, withTasks, unattended]) {
      each.delete(id);
    }
    await sent;
  }

  async function endTurn(id, error) {
    const isSubagent = (await open(id)).parent_id;
    inTurn.delete(id);
    executing.delete(id);
    const tasks = withTasks.get(id);
    const sent = forward(id, "session.idle", { error, tasks });
    await Promise.all([sent, (isSubagent || (unattended.has(id) && !tasks)) && close(id)]);
  }

  async function follow({ type, data }) {
    const id = (data?.form ?? data)?.sessionID;
    if (!sessions.has(id)) return;
    if (RENAMED.has(type)) {
      const request = data.requestID ?? (data.form ?? data).id;
      await forward(id, RENAMED.get(type), { request, dialog: asked(data) });
    } else if (type === "session.execution.started") {
      withTasks.delete(id);
      // A turn can also begin without a prompt, as when a task reports back. The adapter takes
      // a tool call outside a turn for the start of one.
      if (!inTurn.has(id)) await forward(id, "tool.execute.before");
      inTurn.add(id);
    } else if (type === "session.step.started") {
      const session = await open(id);
      if (session.model === data.model?.id) return;
      session.model = data.model?.id;
      await forward(id, "session.updated");
    } else if (TURN_END.test(type)) {
      const failure = type.endsWith("failed") ? (data.error?.type ?? type) : undefined;
      await endTurn(id, type.endsWith("interrupted") ? "MessageAbortedError" : failure);
    } else if (type === "session.renamed") {
      (await open(id)).title = data.title;
      if (sessions.has(id)) await forward(id, "session.updated");
    } else if (type === "session.deleted" || type === "session.archived") {
      await close(id);
    }
  }

  await ctx.session.hook("prompt", async ({ sessionID: id, messageID, prompt }) => {
    inTurn.add(id);
    // Only a prompt box lists the agents that its text mentions. `opencode run` has none.
    if (prompt.agents) unattended.delete(id);
    else if (!sessions.has(id)) unattended.add(id);
    const { notice } = await forward(id, "chat.message", { prompt: prompt.text });
    if (notice) notices.set(id, (notices.get(id) ?? new Map()).set(messageID, notice));
  });

  await ctx.session.hook("context", async ({ sessionID, system, messages }) => {
    await open(sessionID);
    if (contexts.has(sessionID)) system.push({ type: "text", text: contexts.get(sessionID) });
    for (const [index, message] of messages.entries()) {
      const notice = notices.get(sessionID)?.get(message.id);
      if (notice) messages[index] = withText(message, notice);
    }
  });

  await ctx.session.hook("prompt", () => (toolsAreListed ??= waitForTools(ctx).catch(() => {})));

  await ctx.session.hook("experimental.idle", ({ sessionID, background }) => {
    const own = background.filter((task) => task.sessionID === sessionID);
    const tasks = own.map((task) => ({ kind: task.kind, id: task.shellID ?? task.childSessionID }));
    if (tasks.length) withTasks.set(sessionID, tasks);
  });

  await ctx.tool.hook("execute.before", async (call) => {
    if (call.tool === "execute") executing.add(call.sessionID);
    const shell = shellCall(call.tool, call.id, call.input);
    const reply = shell && (await forward(call.sessionID, "tool.execute.before", { shell }));
    if (reply?.refusal) throw new Error(reply.refusal);
  });

  await ctx.tool.hook("execute.after", async (call) => {
    if (call.tool === "execute") executing.delete(call.sessionID);
    const shell = shellCall(call.tool, call.id, call.input);
    const isUnread = call.status !== "completed" || executing.has(call.sessionID);
    if (shell && isUnread) return void (await forward(call.sessionID, "shell.ended", { shell }));
    if (call.status !== "completed") return;
    // What `execute` calls returns to its script and not to the model. Its own result follows.
    const isEdit = EDIT_TOOLS.includes(call.tool);
    if (!isEdit && call.tool !== "execute" && executing.has(call.sessionID)) return;
    const edit = isEdit ? { file: call.input?.path, patch: call.input?.patchText } : {};
    const { notice } = await forward(call.sessionID, "tool.execute.after", { ...edit, shell });
    if (notice) call.result = withText(call.result, notice);
  });

  await ctx.rpc.register(FROM_TERMINAL, {
    async left({ sessionID: id }) {
      if (inTurn.has(id) || withTasks.has(id)) unattended.add(id);
      else await close(id);
      return {};
    },
  });

  const stopped = new AbortController();
  (async () => {
    for await (const event of ctx.event.subscribe({ signal: stopped.signal })) {
      await follow(event).catch(() => {}); // One odd event must not silence the rest.
    }
  })().catch(() => {});

  // OpenCode unloads a folder's plugins after an hour without activity there.
  return async () => {
    stopped.abort();
    await Promise.all([...sessions.keys()].map(close));
  };
}

/** OpenCode starts its servers with a folder's first prompt, and does not wait for them. */
async function waitForTools(ctx) {
  for (const deadline = Date.now() + HOOK_TIMEOUT_MS; Date.now() < deadline; await sleep(50)) {
    const server = (await ctx.mcp.list()).data.find(({ name }) => name === SERVER);
    if (!["pending", "connected"].includes(server?.status.status)) return;
    if ((await ctx.tool.list()).some(({ id }) => id.startsWith(TOOL_PREFIX))) return;
  }
}

function withText(holder, text) {
  const { content = [] } = holder;
  const parts = Array.isArray(content) ? content : [{ type: "text", text: content }];
  return { ...holder, content: [...parts, { type: "text", text }] };
}

export default { id: SERVER, server: AgentId, setup };
