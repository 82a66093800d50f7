// The dsh end of Wakeful. It passes facts and calls between dsh and the daemon, which makes the decisions.

import { homedir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

import { reportActivity } from "./activity.mjs";
import { warn } from "./host.mjs";
import { describe, Link, withoutSecrets } from "./link.mjs";
import { forwardRoutes } from "./routes.mjs";
import { Sessions } from "./sessions.mjs";
import { registerTools } from "./tools.mjs";
import { Wakes } from "./wakes.mjs";

export const name = "wakeful";
export const inject = ["tools", "agents", "sessions"];

export async function apply(ctx, config) {
  let description;
  try {
    description = await describe(fileURLToPath(new URL("wakeful.json", import.meta.url)));
  } catch (error) {
    return warn(
      `the \`wakeful\` command is needed (${error.message}). ` +
        "Install it with `pipx install wakeful` or `uv tool install wakeful`, then restart dsh.",
    );
  }
  const link = new Link(description, "dsh", {
    home: process.env.DSH_HOME?.trim() || join(homedir(), ".dsh"),
    cwd: process.cwd(),
    profile: ctx.get("profileContext")?.name ?? process.argv[process.argv.indexOf("--profile") + 1],
    config: config ?? {},
    env: { ...withoutSecrets(process.env), DSH_NOTIFY_BRIDGE_TOKEN: process.env.DSH_NOTIFY_BRIDGE_TOKEN },
  });
  const sessions = new Sessions(ctx, link, description.home);
  const wakes = new Wakes(ctx, link);
  link.handlers = {
    find: (params) => sessions.find(params),
    offer: (params) => wakes.offer(params),
    recall: (params) => wakes.recall(params),
  };
  registerTools(ctx, link, sessions, description.tools);
  reportActivity(ctx, link);
  forwardRoutes(ctx, link);
  ctx.effect(() => {
    link.keep();
    return () => link.close();
  });
}
