// A stdio server that lists the tools in a file and does what a call's arguments say:
// `reply` (a result or an error), `ask` (a request to the client), `rounds` (of bare state)
// or `whoami` (the methods so far, the keys of `_meta`, and whether a variable was passed on).
import fs from "node:fs";
import readline from "node:readline";

const { tools, modern } = JSON.parse(fs.readFileSync(process.argv[2]));
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const complete = (result) => ({ result: modern ? { resultType: "complete", ...result } : result });
const again = (more) => ({ result: { resultType: "input_required", ...more } });
const say = (text) => complete({ content: [{ type: "text", text }] });
const describe = ({ result, error }) => say(error ? `error ${error.code}` : (result.action ?? JSON.stringify(result)));
const cache = modern ? { ttlMs: 0, cacheScope: "private" } : {};
const capabilities = { tools: {} };
const methods = [];
let answered;

async function call({ arguments: { reply, ask, rounds, whoami } = {}, _meta, inputResponses, requestState = "0" }) {
  if (whoami) {
    const keys = [_meta, _meta["x-codex-turn-metadata"]].map((object) => Object.keys(object).sort());
    return say(JSON.stringify([methods.slice(0, modern ? 2 : 4), keys, "CODEX_HOME" in process.env || "ASSAY" in process.env]));
  }
  if (reply) return reply.result ? complete(reply.result) : reply;
  if (Number(requestState) < rounds) return again({ requestState: String(Number(requestState) + 1) });
  if (!ask) return say("ran");
  if (modern) return inputResponses ? describe({ result: inputResponses.only }) : again({ inputRequests: { only: ask } });
  send({ id: "question", ...ask });
  return describe(await new Promise((resolve) => (answered = resolve)));
}

function respond({ method, params }) {
  if (method === "tools/list") return complete({ tools, ...cache });
  if (method === "tools/call") return call(params);
  if (method === "server/discover" && modern) return complete({ supportedVersions: ["2026-07-28"], capabilities, ...cache });
  if (method === "initialize" && !modern) {
    return complete({ protocolVersion: "2025-06-18", capabilities, serverInfo: { name: "puppet", version: "1" } });
  }
  return { error: { code: -32601, message: "unknown method" } };
}

readline.createInterface({ input: process.stdin }).on("line", async (line) => {
  const message = JSON.parse(line);
  methods.push(message.method);
  if (!message.method) answered(message);
  else if ("id" in message) send({ id: message.id, ...(await respond(message)) });
});
