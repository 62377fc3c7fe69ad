import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const SUMMARY_ENTRY = "agent-id-summary";
const MOST_SUMMARIES = 3;
const EXCERPT_LENGTH = 2000;
const SUMMARY_TIMEOUT_MS = 20_000;
const SHUTDOWN_GRACE_MS = 1000; // OMP allows shutdown handlers two seconds

// Each subagent gets a fresh copy of this extension, in its parent's process.
const family = (globalThis[Symbol.for("agent-id")] ??= { top: undefined, byFile: new Map() });

export default function (pi) {
  if (isPi()) return;
  let session; // what every event of the current session carries
  let summaries = { count: 0 };
  let summarising;
  let request = "";
  let inTurn = false;
  let usedTool = false;
  let proposedPlan = false;
  let stopWatchingTitle;
  const dialogs = new Map(); // call id -> what its approval would ask

  function forward(event, ctx, details) {
    if (session?.session_id !== ctx.sessionManager.getSessionId()) session = describe(ctx);
    const file = ctx.sessionManager.getSessionFile();
    if (file) family.byFile.set(file, session.session_id);
    return send({ event, ...session, ...situation(ctx), ...details });
  }

  function describe({ sessionManager }) {
    const session_id = sessionManager.getSessionId();
    const task = sessionManager.getEntries().find((entry) => entry.type === "session_init");
    const isTop = !task || !family.top || family.top === session?.session_id;
    if (isTop) {
      family.top = session_id;
      return { session_id };
    }
    // A subagent's file lies in a folder named after its parent's file.
    const parentFile = `${dirname(sessionManager.getSessionFile() ?? "")}.jsonl`;
    const parent_id = family.byFile.get(parentFile) ?? family.top;
    return { session_id, parent_id, agent: task.agent };
  }

  function tell(ctx, context) {
    const deliverAs = ctx.isIdle() ? "nextTurn" : "aside"; // neither starts a turn
    pi.sendMessage(hidden(context), { deliverAs });
  }

  function watchTitle(ctx) {
    stopWatchingTitle?.();
    stopWatchingTitle = ctx.sessionManager.onSessionNameChanged?.(() => {
      if (session?.session_id === ctx.sessionManager.getSessionId()) forward("title", ctx);
    });
  }

  function saveSummaries(latest) {
    summaries = latest;
    pi.appendEntry(SUMMARY_ENTRY, latest);
  }

  async function summarise(ctx, messages) {
    const about = session;
    const reply = wordsOf(lastReply(messages)?.content);
    const answer = await askSmallModel(ctx, {
      previous_summary: summaries.text,
      latest_request: request.slice(0, EXCERPT_LENGTH),
      latest_reply: reply.slice(0, EXCERPT_LENGTH),
    });
    // Word from a session that has been left would bring it back to life.
    if (!answer || session !== about) return;
    const { summary } = await forward("summary", ctx, { summary: answer });
    if (summary) saveSummaries({ count: summaries.count + 1, text: summary });
  }

  for (const event of ["session_start", "session_switch", "session_branch", "session_tree"]) {
    pi.on(event, async ({ reason }, ctx) => {
      const entries = ctx.sessionManager.getEntries();
      const saved = entries.findLast((entry) => entry.customType === SUMMARY_ENTRY)?.data;
      // A branch from an early message leaves the later entries behind.
      const branched = event === "session_branch" || reason === "fork";
      if (branched && summaries.count > (saved?.count ?? 0)) saveSummaries(summaries);
      else summaries = saved ?? { count: 0 };
      inTurn = false;
      watchTitle(ctx);
      await forward(event, ctx, { reason });
    });
  }

  pi.on("before_agent_start", async ({ type, prompt }, ctx) => {
    request = prompt;
    inTurn = true;
    const { context } = await forward(type, ctx, { prompt });
    if (context) return { message: hidden(context) };
  });

  // A turn can also begin without a prompt, as when a background job reports back.
  pi.on("agent_start", async ({ type }, ctx) => {
    usedTool = proposedPlan = false;
    dialogs.clear();
    if (!inTurn) await forward(type, ctx);
  });

  pi.on("session_compact", async ({ type }, ctx) => {
    const { context } = await forward(type, ctx);
    if (context) tell(ctx, context);
  });

  pi.on("tool_call", async ({ type, toolName: tool, toolCallId: call, input }, ctx) => {
    const dialog = dialogOf(tool, input);
    if (tool === "ask") return void (await forward("question", ctx, { call, dialog }));
    dialogs.set(call, dialog);
    const isOfInterest =
      tool.startsWith(TOOL_PREFIX) ||
      (tool === "write" && String(input.path).startsWith(`xd://${TOOL_PREFIX}`)) ||
      tool === "bash";
    // A turn's first tool is reported too, in case the event of its prompt was lost.
    if (!isOfInterest && usedTool) return;
    usedTool = true;
    const reply = await forward(type, ctx, isOfInterest ? { tool, input, call } : {});
    if (reply.refusal) return { block: true, reason: reply.refusal };
    if (reply.context) tell(ctx, reply.context);
    if (reply.input) return { input: reply.input };
  });

  pi.on("tool_result", async (result, ctx) => {
    const { type, toolName: tool, toolCallId: call, input, details, isError } = result;
    proposedPlan ||= ctx.hasUI && Boolean(details?.xdev?.inner?.planFilePath);
    const edited = isError ? [] : editedFiles(tool, details ?? {});
    const { context } = await forward(type, ctx, { edited, call, ...(tool === "bash" && { tool, input }) });
    if (context) tell(ctx, context);
  });

  for (const event of ["tool_approval_requested", "tool_approval_resolved"]) {
    pi.on(event, async ({ toolName, toolCallId: call }, ctx) => {
      await forward(event, ctx, { call, dialog: dialogs.get(call) ?? dialogOf(toolName) });
    });
  }

  pi.on("agent_end", async ({ type, messages, willContinue }, ctx) => {
    const stop_reason = lastReply(messages)?.stopReason;
    const jobs = (ctx.getAsyncJobSnapshot?.()?.running ?? []).map(({ id, type }) => ({ id, type }));
    const awaitsJobs = stop_reason === "stop" && jobs.length > 0;
    if (!session || (willContinue && !awaitsJobs)) return;
    inTurn = false;
    if (willContinue) return void (await forward(type, ctx, { jobs }));
    // OMP ends the turn before it shows a plan for approval.
    if (proposedPlan) return void (await forward("plan", ctx));
    const { wants_summary } = await forward(type, ctx, { stop_reason, jobs });
    if (!wants_summary || summaries.count >= MOST_SUMMARIES) return;
    summarising ??= summarise(ctx, messages)
      .catch(() => {}) // with no model to be had, there is simply no summary
      .finally(() => (summarising = undefined));
  });

  pi.on("session_shutdown", async ({ type }, ctx) => {
    if (summarising) await Promise.race([summarising, sleep(SHUTDOWN_GRACE_MS)]);
    const sent = forward(type, ctx);
    session = undefined;
    await sent;
  });
}

/** The files that a tool's result says it has changed. One that failed names none. */
function editedFiles(tool, details) {
  if (tool === "edit") {
    const files = (details.perFileResults ?? [details]).filter((file) => !file.isError);
    return files.flatMap((file) => [file.sourcePath, file.path]).filter(Boolean);
  }
  if (tool !== "write") return [];
  // `ast_edit` only proposes changes, which a write to `xd://resolve` then applies.
  const rewrite = details.xdev?.inner?.sourceResultDetails;
  if (rewrite?.applied) return rewrite.files ?? [];
  return details.resolvedPath ? [details.resolvedPath] : [];
}

async function askSmallModel(ctx, facts) {
  const model = ctx.models.resolve("@tiny") ?? ctx.models.resolve("@smol");
  if (!model) return undefined;
  const { completeSimple } = await import("@oh-my-pi/pi-ai");
  const question = { role: "user", content: JSON.stringify(facts), timestamp: Date.now() };
  const answer = await completeSimple(
    model,
    { systemPrompt: [SUMMARY_PROMPT], messages: [question] },
    {
      apiKey: ctx.modelRegistry.resolver(model, ctx.sessionManager.getSessionId()),
      maxTokens: 1024, // room for a model that insists on reasoning first
      disableReasoning: true,
      signal: AbortSignal.timeout(SUMMARY_TIMEOUT_MS),
    },
  );
  return ["error", "aborted"].includes(answer.stopReason) ? undefined : wordsOf(answer.content);
}
