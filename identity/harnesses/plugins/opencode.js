const FORWARDED = /^session\.(compacted|deleted)$|\.(asked|replied|rejected)$/;

/** The sessions of one folder, and the way to report what they do. `describe` looks one up. */
function conversations(describe) {
  const sessions = new Map(); // id -> promise of what every event of that session carries
  const contexts = new Map(); // id -> its start context

  async function deliver(session, event, details) {
    const reply = await send({ event, ...session, ...details });
    if (reply.context) contexts.set(session.session_id, reply.context);
    return reply;
  }

  // OpenCode announces a new session but not a resumed one, so first sight counts as the start.
  async function start(id, agent) {
    const info = await describe(id);
    const session = {
      session_id: id,
      parent_id: info.parentID,
      agent: agent ?? info.agent,
      cwd: info.directory,
      title: info.title,
    };
    await deliver(session, "session.opened");
    return session;
  }

  function open(id, agent) {
    if (!sessions.has(id)) sessions.set(id, start(id, agent));
    return sessions.get(id);
  }

  async function forward(id, event, details = {}) {
    return deliver(await open(id, details.agent), event, details);
  }

  return { sessions, contexts, open, forward };
}

/** The plugin for OpenCode 1. */
export const AgentId = async ({ client, directory }) => {
  const { sessions, contexts, forward } = conversations(async (id) => ({
    directory,
    ...(await client.session.get({ path: { id } }).catch(() => null))?.data,
  }));
  const latestTools = new Map(); // id -> the tool that its turn called last
  const errors = new Map(); // id -> the name of the error that stopped it
  let current; // the id of the top-level session that was prompted last

  async function retitle(id, title) {
    const session = await sessions.get(id);
    if (title === session.title) return;
    session.title = title;
    // Word from a session that has been left would bring it back to life.
    if (id === current) await forward(id, "session.updated");
  }

  return {
    event: async ({ event: { type, properties } }) => {
      const id = properties?.sessionID ?? properties?.info?.id;
      if (!sessions.has(id)) return;
      if (type === "session.error") {
        errors.set(id, properties.error?.name);
      } else if (type === "session.status" && properties.status?.type === "busy") {
        errors.delete(id); // It goes on after some, such as a context that is full.
      } else if (type === "session.updated") {
        await retitle(id, properties.info?.title);
      } else if (type === "session.idle") {
        latestTools.delete(id);
        await forward(id, type, { error: errors.get(id) });
      } else if (FORWARDED.test(type)) {
        const request = properties.requestID ?? properties.id;
        await forward(id, type, { request, dialog: asked(properties), latest_tool: latestTools.get(id) });
      }
    },
    "chat.message": async ({ sessionID, agent }, { message, parts }) => {
      const details = { agent, prompt: wordsOf(parts), model: message?.model?.modelID };
      const { notice } = await forward(sessionID, "chat.message", details);
      if (!(await sessions.get(sessionID)).parent_id) current = sessionID;
      if (notice) parts.push(hiddenPart(message, notice));
    },
    "tool.execute.before": async ({ sessionID, tool, callID }, { args }) => {
      const isOurs = tool.startsWith(TOOL_PREFIX);
      const isFirst = !latestTools.has(sessionID);
      latestTools.set(sessionID, tool);
      // A turn's first tool is reported too, in case the event of its prompt was lost.
      const shell = shellCall(tool, callID, args);
      if (!isOurs && !isFirst && !shell) return;
      const details = isOurs ? { tool, args } : { shell };
      const reply = await forward(sessionID, "tool.execute.before", details);
      if (reply.refusal) throw new Error(reply.refusal);
      if (args) Object.assign(args, reply.args);
    },
    // A tool that fails or is refused does not get this far.
    "tool.execute.after": async ({ sessionID, tool, callID, args }, result) => {
      const edit = EDIT_TOOLS.includes(tool) ? { file: args?.filePath, patch: args?.patchText } : {};
      const shell = shellCall(tool, callID, args);
      const { notice } = await forward(sessionID, "tool.execute.after", { ...edit, shell });
      if (!notice) return;
      if (Array.isArray(result.content)) result.content.push({ type: "text", text: notice });
      else result.output += `\n\n${notice}`;
    },
    // The system prompt is built anew for every request. Some providers take only one part.
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const context = contexts.get(sessionID);
      if (context) system.push(`${system.pop() ?? ""}\n\n${context}`);
    },
    "shell.env": async ({ sessionID }, { env }) => {
      if (sessionID) env.AGENT_ID_SESSION_ID = sessionID;
    },
  };
};

/** What a request for a permission or an answer is about, in either version of OpenCode. */
function asked({ permission, action, patterns, resources, questions, form }) {
  const tool = permission ?? action;
  const [subject] = patterns ?? resources ?? [];
  const about = ["bash", "shell"].includes(tool) ? "command" : "path";
  const fields = form?.fields?.map((field) => ({ question: field.description ?? field.title }));
  return dialogOf(tool, { questions: questions ?? fields, [about]: subject === "*" ? null : subject });
}

function shellCall(tool, id, args) {
  if (tool === "bash" || tool === "shell") return { id, command: args?.command, workdir: args?.workdir };
}

/** A part of the user's message that only the model sees. */
function hiddenPart({ id, sessionID }, text) {
  const partID = id.replace(/^msg/, "prt");
  return { id: partID, messageID: id, sessionID, type: "text", text, synthetic: true };
}
