// Gives one config.toml to the real Codex and to `mcp-assay inspect --host codex`, and compares.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { scratch, turn } from "./codex.mjs";
import { catalogued, items, puppet, tool } from "./observe.mjs";

function inspect(configFile, ...more) {
  const args = ["inspect", "--host", "codex", "--format", "json", "--timeout", "1m", "--servers", configFile, ...more];
  const { stdout, stderr } = spawnSync(process.env.ASSAY, args, { maxBuffer: 1e9, encoding: "utf8" });
  assert(stdout, stderr);
  return JSON.parse(stdout);
}

async function compareTools(title, mcp_servers) {
  const seen = await turn({ mcp_servers });
  assert.deepEqual(seen.causes, [], "Codex could not start a server");
  const index = (tools) => new Map(tools.map(({ namespace, name, parameters }) => [`${namespace} ${name}`, parameters]));
  const views = inspect(seen.configFile).servers.flatMap((server) => server.host.tools);
  const [predicted, real] = [index(views.filter(({ status }) => status === "offered")), index(seen.tools)];
  for (const name of new Set([...predicted.keys(), ...real.keys()])) assert.deepEqual(predicted.get(name), real.get(name), name);
  assert(real.size > 0);
  console.log(`${title}: ${real.size} of ${views.length} tools offered, with the same names and schemas`);
}

const folder = fs.realpathSync(fs.mkdtempSync(`${scratch}/files-`));
fs.writeFileSync(`${folder}/long.txt`, "a line of text\n".repeat(5000));
const published = {
  memory: { command: process.env.SERVER_MEMORY, env: { MEMORY_FILE_PATH: `${folder}/memory.jsonl` } },
  "file-system": { command: process.env.SERVER_FILESYSTEM, args: [folder] },
  time: { command: process.env.SERVER_TIME, startup_timeout_sec: 120 },
};
await compareTools("published servers", published);

const calls = [
  ["memory", "search_nodes", { query: "a" }],
  ["file-system", "read_text_file", { path: `${folder}/long.txt` }],
  ["file-system", "read_text_file", { path: `${folder}/absent.txt` }],
  ["time", "convert_time", { source_timezone: "UTC", time: "25:00", target_timezone: "UTC" }],
];
const seen = await turn(
  { ...catalogued(), mcp_servers: published },
  calls.map(([server, name, args]) => ({ namespace: `mcp__${server.replace("-", "_")}`, name, arguments: args })),
);
calls.forEach(([server, name, args], index) => {
  const predicted = inspect(seen.configFile, "--name", server, "--call", name, "--args", JSON.stringify(args));
  assert.deepEqual(predicted.codex.direct, items(seen.calls[index].output), name);
});
console.log(`published servers: the same ${calls.length} results`);

const form = (field) => ({ method: "elicitation/create", params: { message: "?", requestedSchema: { type: "object", properties: { field } } } });
const conversations = [
  { rounds: 9 },
  { rounds: 10 },
  { ask: form({ type: "boolean" }) },
  { ask: form({ type: "object" }) },
  { ask: { method: "roots/list" } },
  { ask: { method: "sampling/createMessage", params: { messages: [], maxTokens: 1 } } },
  { whoami: true },
];
for (const modern of [false, true]) {
  const mine = conversations.filter(({ rounds }) => modern || !rounds);
  const srv = puppet([tool("t")], {}, modern);
  const driven = await turn({ ...catalogued(), mcp_servers: { srv } }, mine.map((args) => ({ namespace: "mcp__srv", name: "t", arguments: args })));
  mine.forEach((args, index) => {
    const predicted = inspect(driven.configFile, "--call", "t", "--args", JSON.stringify(args));
    assert.deepEqual(predicted.codex.direct, items(driven.calls[index].output), JSON.stringify(args));
  });
  console.log(`conversations: the same ${mine.length} endings in the ${modern ? "2026-07-28" : "initialize"} era`);
}

// Seeded, so that a disagreement can be repeated.
let state = 7;
const below = (limit) => (state = (state * 48271) % 2147483647) % limit;
const pick = (...choices) => choices[below(choices.length)];

function schema(depth) {
  if (below(12) === 0) return pick(true, false, {});
  const inner = () => schema(depth - 1);
  const flat = {
    type: () => pick("string", "integer", "object", "array", "odd", ["string", "null"], ["array"]),
    description: () => "d".repeat(below(40)),
    enum: () => pick(["a"], [1, null]),
    const: () => pick("a", null),
    format: () => "uri",
    minimum: () => 2,
    minItems: () => pick(0, 1, null),
    required: () => pick(["a"], []),
    $ref: () => pick("#/$defs/A", "#/$defs/B", "#/definitions/A", "#"),
  };
  const nested = {
    properties: () => ({ a: inner(), b: inner() }),
    items: inner,
    additionalProperties: inner,
    prefixItems: () => [inner()],
    not: inner,
    [pick("anyOf", "oneOf", "allOf")]: () => [inner(), inner()],
    $defs: () => ({ A: inner() }),
  };
  const keywords = Object.entries(depth > 0 ? { ...flat, ...nested } : flat).filter(() => below(5) === 0);
  return Object.fromEntries(keywords.map(([keyword, value]) => [keyword, value()]));
}

const generated = (budget) => {
  const name = () => Array.from({ length: 1 + below(4) }, () => pick("a", "b", "_", ".", "-", "é", "n".repeat(60))).join("");
  const root = () => ({ type: "object", properties: { a: schema(4), b: schema(2) }, $defs: { A: schema(2), B: schema(1) } });
  return puppet(Array.from({ length: 400 }, () => tool(name() + below(9), { inputSchema: root() })), { tool_input_schema_max_bytes: budget });
};
await compareTools("generated", { "a-b": generated(5000), a_b: generated(400), a: generated(150) });
