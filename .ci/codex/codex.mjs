// Runs one turn of the real Codex against a scripted model, and says what Codex did.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import os from "node:os";
import path from "node:path";
import readline from "node:readline";
import { text } from "node:stream/consumers";

if (Object.keys(os.networkInterfaces()).some((name) => name !== "lo")) {
  throw new Error("Codex must not reach a network: start this through .ci/codex/run");
}

export const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "codex-comparison-"));
process.on("exit", () => fs.rmSync(scratch, { recursive: true, force: true }));

// Features that look for a network or change the encoding of requests to the model.
const SWITCHED_OFF = [
  "apps", "plugins", "remote_plugin", "tool_suggest", "daemon_auto_start", "daemon_updates",
  "api_key_model_discovery", "enable_request_compression", "shell_snapshot", "image_generation",
];

/**
 * `config` is merged into config.toml. The model makes `calls` in order, each `{namespace, name,
 * arguments}` or `{script}`. Every question to the user is accepted.
 */
export async function turn(config, calls = []) {
  const home = fs.mkdtempSync(path.join(scratch, "home-"));
  const model = await scriptedModel(calls);
  const configFile = path.join(home, "config.toml");
  fs.writeFileSync(configFile, toml(offline(config, model.url)));
  const codex = spawn(process.env.CODEX, ["app-server", "--strict-config"], {
    cwd: home,
    env: { PATH: process.env.PATH, HOME: home, CODEX_HOME: home, NO_KEY: "none" },
    stdio: ["pipe", "pipe", "ignore"],
    timeout: 180_000,
  });
  const closed = once(codex, "close");
  const { started, causes, questions } = await converse(codex, home, () => model.requests.length - 1);
  await closed;
  model.close();
  if (model.requests.length !== calls.length + 1) throw new Error(`Codex did not finish the turn:\n${toml(config)}`);
  const outputs = model.requests.at(-1).input.filter((item) => item.type?.endsWith("_output"));
  const namespaces = (model.requests[0].tools ?? []).filter((tool) => tool.name?.startsWith("mcp__"));
  return {
    configFile,
    started,
    causes,
    tools: namespaces.flatMap((space) => space.tools.map((tool) => ({ ...tool, namespace: space.name }))),
    calls: outputs.map(({ output }, index) => ({ output, questions: questions.filter((one) => one.call === index) })),
  };
}

async function converse(codex, cwd, currentCall) {
  const send = (message) => codex.stdin.write(`${JSON.stringify(message)}\n`);
  const started = {};
  const causes = [];
  const questions = [];
  const clientInfo = { name: "comparison", version: "1" };
  send({ id: "hello", method: "initialize", params: { clientInfo, capabilities: { experimentalApi: true } } });
  for await (const line of readline.createInterface({ input: codex.stdout })) {
    const { id, method, params, result, error } = JSON.parse(line);
    if (error) throw new Error(`Codex refused ${id}: ${error.message}`);
    if (method === "mcpServer/startupStatus/updated") started[params.name] = params.status === "ready";
    if (method === "mcpServer/startupStatus/updated" && params.error) causes.push(params.error);
    if (method === "turn/completed") codex.stdin.end();
    if (method === "mcpServer/elicitation/request") {
      questions.push({ ...params, call: currentCall() });
      send({ id, result: { action: "accept", content: fill(params.requestedSchema) } });
    }
    if (result && id === "hello") {
      send({ method: "initialized" });
      send({ id: "thread", method: "thread/start", params: { cwd } });
    }
    if (result && id === "thread") {
      send({ id: "turn", method: "turn/start", params: { threadId: result.thread.id, input: [{ type: "text", text: "go" }] } });
    }
  }
  return { started, causes, questions };
}

function fill(form) {
  const answer = (field) => (field.type === "boolean" ? true : (field.enum?.[0] ?? field.oneOf?.[0]?.const ?? field.default ?? "text"));
  return Object.fromEntries(Object.entries(form?.properties ?? {}).map(([name, field]) => [name, answer(field)]));
}

async function scriptedModel(calls) {
  const requests = [];
  const server = http.createServer(async (request, response) => {
    if (!request.url.endsWith("/responses")) return response.writeHead(404).end();
    const number = requests.push(JSON.parse(await text(request)));
    const id = `response_${number}`;
    const events = [
      { type: "response.created", response: { id } },
      { type: "response.output_item.done", item: modelItem(calls[number - 1], number) },
      // Told nothing, Codex estimates the usage itself and soon compacts the conversation.
      { type: "response.completed", response: { id, usage: { input_tokens: 1, output_tokens: 1, total_tokens: 2 } } },
    ];
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { requests, url: `http://127.0.0.1:${server.address().port}`, close: () => server.close() };
}

function modelItem(call, number) {
  const ids = { id: `fc_${number}`, call_id: `call_${number}` };
  if (!call) return { type: "message", role: "assistant", content: [{ type: "output_text", text: "finished" }] };
  if (call.script) return { ...ids, type: "custom_tool_call", name: "exec", input: call.script };
  return { ...ids, type: "function_call", ...call, arguments: JSON.stringify(call.arguments ?? {}) };
}

function offline(config, url) {
  return {
    model: "unlisted",
    approval_policy: "on-request",
    sandbox_mode: "read-only",
    mcp_optional_startup_grace_ms: 0,
    ...config,
    features: { ...Object.fromEntries(SWITCHED_OFF.map((name) => [name, false])), ...config.features },
    model_provider: "scripted",
    model_providers: {
      scripted: { name: "scripted", base_url: url, wire_api: "responses", env_key: "NO_KEY", request_max_retries: 0, stream_max_retries: 0 },
    },
    chatgpt_base_url: url,
    check_for_update_on_startup: false,
    cli_auth_credentials_store: "file",
    mcp_oauth_credentials_store: "file",
    web_search: "disabled",
    analytics: { enabled: false },
    otel: { exporter: "none", metrics_exporter: "none" },
  };
}

function toml(table) {
  const pairs = (object) => Object.entries(object).map(([key, item]) => `${JSON.stringify(key)} = ${value(item)}`);
  const value = (item) => (item?.constructor === Object ? `{ ${pairs(item).join(", ")} }` : JSON.stringify(item));
  return `${pairs(table).join("\n")}\n`;
}
