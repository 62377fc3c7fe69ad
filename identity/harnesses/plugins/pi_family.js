/** pi and OMP may share a folder of extensions, and each must use only its own. */
function isPi() {
  return /^pi(-rpc)?$/.test(process.title);
}

/** What every event says of the conversation. */
function situation(ctx) {
  return {
    session_file: ctx.sessionManager.getSessionFile(),
    title: ctx.sessionManager.getSessionName?.(),
    cwd: ctx.cwd,
    model: ctx.model?.id,
    context_percent: ctx.getContextUsage?.()?.percent,
  };
}

function lastReply(messages) {
  return messages.findLast((message) => message.role === "assistant");
}

/** A message that only the model sees. */
function hidden(content) {
  return { customType: "agent-id", content, display: false };
}
