const FORWARDED = /^session\.(idle|compacted|deleted)$|\.(asked|replied|rejected)$/;

export const AgentId = async ({ client, directory }) => {
  const sessions = new Map(); // id -> promise of what every event of that session carries
  const contexts = new Map(); // id -> its start context

  function deliver(session, event, details) {
    const reply = send({ event, ...session, ...details });
    if (reply.context) contexts.set(session.session_id, reply.context);
    return reply;
  }

  // OpenCode announces a new session but not a resumed one, so first sight counts as the start.
  async function open(id, agent) {
    const info = (await client.session.get({ path: { id } }).catch(() => null))?.data;
    const session = {
      session_id: id,
      parent_id: info?.parentID,
      agent: agent ?? info?.agent,
      cwd: info?.directory ?? directory,
    };
    deliver(session, "session.opened");
    return session;
  }

  async function forward(id, event, details = {}) {
    if (!sessions.has(id)) sessions.set(id, open(id, details.agent));
    return deliver(await sessions.get(id), event, details);
  }

  return {
    event: async ({ event: { type, properties } }) => {
      const id = properties?.sessionID ?? properties?.info?.id;
      if (FORWARDED.test(type) && sessions.has(id)) await forward(id, type);
    },
    "chat.message": async ({ sessionID, agent }, { parts }) => {
      await forward(sessionID, "chat.message", { agent, prompt: wordsOf(parts) });
    },
    "tool.execute.before": async ({ sessionID, tool }, { args }) => {
      if (!tool.startsWith(TOOL_PREFIX)) return;
      const reply = await forward(sessionID, "tool.execute.before", { tool, args });
      if (args) Object.assign(args, reply.args);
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
