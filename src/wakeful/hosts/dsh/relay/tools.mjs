// The agent's tools. They are registered once and stay while the daemon is away.

import { randomUUID } from "node:crypto";

import { isSubagent, warn } from "./host.mjs";

export function registerTools(ctx, link, sessions, tools) {
  async function execute(name, args, { agent, callId, signal }) {
    const subagent = isSubagent(agent.session);
    if (!subagent) await sessions.refresh(agent);
    // Some models number their calls from zero in every turn.
    const call = `${callId}:${randomUUID()}`;
    return link.call("tool", { session: agent.id, subagent, name, args: args ?? {}, call }, signal);
  }

  for (const tool of tools) {
    try {
      ctx.tools.register({
        ...tool,
        output: {
          schema: {},
          render: (_, { text }) => [{ type: "text", text }],
          presentationMeta: (_, { text, ...fields }) => fields,
        },
        execute: (args, exec) => execute(tool.name, args, exec),
      });
    } catch (error) {
      warn(`${tool.name} was not added (${error.message}). \`wakeful install dsh\` switches the old plugins off.`);
    }
  }
}
