// Written by `neon-soul install openclaw`. It passes each turn to neon-soul, which decides whether it is the owner's.
import { execFile, spawn } from "node:child_process";
import { readFileSync } from "node:fs";

const [program, ...args] = JSON.parse(readFileSync(new URL("./command.json", import.meta.url), "utf8"));
const IDLE_MS = 30 * 60 * 1000;

// The owner's open conversations, by session. OpenClaw may load this file more than once in a process.
const KEY = Symbol.for("neon-soul.conversations");
if (!globalThis[KEY]) {
  globalThis[KEY] = new Map();
  process.once("exit", () => [...open.keys()].forEach(end));
}
const open = globalThis[KEY];

function ask(fields) {
  return new Promise((resolve, reject) => {
    const child = execFile(program, [...args, "prompt"], { timeout: 10_000 }, (error, printed) =>
      error ? reject(error) : resolve(printed),
    );
    child.stdin.on("error", () => {}).end(JSON.stringify(fields));
  });
}

function end(session) {
  const conversation = open.get(session);
  if (!conversation) return;
  open.delete(session);
  clearTimeout(conversation.timer);
  const child = spawn(program, [...args, "session-end"], { detached: true, stdio: ["pipe", "ignore", "ignore"] });
  child.on("error", () => {}).unref();
  child.stdin?.on("error", () => {}).end(JSON.stringify(conversation.names));
}

async function beforePrompt(event, ctx, config) {
  // A session keeps its id after a reset, so a conversation needs one of its own.
  const conversation = open.get(ctx.sessionId) ?? {
    names: { session_id: `${ctx.sessionId} ${Date.now()}`, cwd: ctx.workspaceDir, workspace: ctx.workspaceDir },
  };
  const printed = await ask({
    ...conversation.names,
    told: Boolean(conversation.context),
    message: event.currentUserMessage ?? event.prompt,
    session_key: ctx.sessionKey,
    trigger: ctx.trigger,
    provenance: ctx.inputProvenance?.kind,
    channel: ctx.channel ?? ctx.messageProvider,
    sender: ctx.senderId,
    chat: ctx.chatId,
    owners: config.commands?.ownerAllowFrom,
    groups_in_main: [config, ...(config.bindings ?? [])].some((part) => part.session?.groupScope === "main"),
    many_operators: Boolean(config.gateway?.roles) || config.gateway?.auth?.mode === "trusted-proxy",
  });
  if (!printed) return;
  open.set(ctx.sessionId, conversation);
  clearTimeout(conversation.timer);
  conversation.timer = setTimeout(end, IDLE_MS, ctx.sessionId).unref();
  conversation.context = JSON.parse(printed).context || conversation.context;
  // The system prompt is not saved, so it stays out of the transcript and out of other people's turns.
  return conversation.context ? { appendSystemContext: conversation.context } : undefined;
}

export default {
  id: "neon-soul",
  name: "neon-soul",
  register(api) {
    api.on("before_prompt_build", (event, ctx) =>
      beforePrompt(event, ctx, api.runtime?.config?.current?.() ?? api.config),
    );
    api.on("session_end", (event) => end(event.sessionId));
  },
};
