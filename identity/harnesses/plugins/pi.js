export default function (pi) {
  if (!isPi()) return;
  let inTurn = false;
  let stopReason;

  function forward(event, ctx, details) {
    const session_id = ctx.sessionManager.getSessionId();
    return send({ event, session_id, ...situation(ctx), ...details });
  }

  for (const event of ["session_start", "session_shutdown"]) {
    pi.on(event, async ({ reason }, ctx) => {
      if (reason !== "reload") await forward(event, ctx, { reason });
    });
  }

  pi.on("session_compact", async ({ type }, ctx) => void (await forward(type, ctx)));
  // The conversation may have gone back to before the model was told its name.
  pi.on("session_tree", async (_, ctx) => void (await forward("session_compact", ctx)));
  for (const event of ["session_info_changed", "model_select"]) {
    pi.on(event, async (_, ctx) => void (await forward("title", ctx)));
  }

  pi.on("before_agent_start", async ({ type, prompt }, ctx) => {
    inTurn = true;
    const { context } = await forward(type, ctx, { prompt });
    if (context) return { message: hidden(context) };
  });

  // Another extension can begin a turn without a prompt.
  pi.on("agent_start", async ({ type }, ctx) => {
    if (!inTurn) await forward(type, ctx);
    inTurn = true;
  });

  pi.on("tool_call", async ({ type, toolName: tool, toolCallId: call, input }, ctx) => {
    if (tool !== "bash" && !tool.startsWith(TOOL_PREFIX)) return;
    const reply = await forward(type, ctx, { tool, input, call });
    if (reply.refusal) return { block: true, reason: reply.refusal };
    Object.assign(input, reply.input);
  });

  pi.on("tool_result", async (result, ctx) => {
    const { type, toolName: tool, toolCallId: call, input, content, structuredContent } = result;
    const hasEdited = ["edit", "write"].includes(tool) && !result.isError;
    const edited = hasEdited ? [String(input.path).replace(/^@/, "")] : [];
    const { context } = await forward(type, ctx, { edited, call, ...(tool === "bash" && { tool, input }) });
    if (!context) return;
    // The result of a call that a script made goes to the script, and not to the model.
    if (result.parentToolCallId) return void pi.sendMessage(hidden(context), { deliverAs: "steer" });
    return { content: [...content, { type: "text", text: context }], structuredContent };
  });

  // pi itself asks nothing. These are other extensions' dialogs.
  pi.on("ui_prompt_start", async ({ kind, title }, ctx) => {
    const event = kind === "confirm" ? "tool_approval_requested" : "question";
    const dialog = { questions: [{ question: title }] };
    if (inTurn) await forward(event, ctx, { call: "dialog", dialog });
  });

  pi.on("ui_prompt_end", async (_, ctx) => {
    if (inTurn) await forward("tool_approval_resolved", ctx, { call: "dialog" });
  });

  // A retry may follow `agent_end`, so only `agent_settled` ends the turn.
  pi.on("agent_end", ({ messages }) => void (stopReason = lastReply(messages)?.stopReason));

  pi.on("agent_settled", async ({ aborted }, ctx) => {
    inTurn = false;
    await forward("agent_end", ctx, { stop_reason: aborted ? "aborted" : stopReason });
  });
}
