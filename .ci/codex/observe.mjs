// For each file of agreed values, how to get those values from the real Codex.
// Each observer takes cases that share their set-up, and returns one value for each.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { fileURLToPath } from "node:url";
import { scratch, turn } from "./codex.mjs";

export const observers = { names, schemas, published: schemas, tools, approvals, results, requests };

/** Cases with the same key go through one turn of Codex. */
export const setUp = ({ servers, budget, config, settings, model }) => JSON.stringify([servers, budget, config, settings, model]);

export function puppet(tools, settings = {}, modern = false) {
  return { command: process.execPath, args: [fileURLToPath(new URL("puppet.mjs", import.meta.url)), save({ tools, modern })], ...settings };
}

export const tool = (name, fields) => ({ name, inputSchema: { type: "object" }, annotations: { readOnlyHint: true }, ...fields });

let base;
/** The configuration for a model like those that Codex lists. */
export function catalogued({ images = true, audio = false } = {}, tool_mode = null) {
  const options = { env: { CODEX_HOME: scratch }, stdio: "pipe", maxBuffer: 1e8 };
  base ??= JSON.parse(execFileSync(process.env.CODEX, ["debug", "models", "--bundled"], options)).models.find((model) => !model.tool_mode);
  const input_modalities = ["text", images && "image", audio && "audio"].filter(Boolean);
  return { model: "listed", model_catalog_json: save({ models: [{ ...base, slug: "listed", input_modalities, tool_mode }] }) };
}

/** A function's output in the terms of `mcp-assay inspect`, without the line of timing. */
export function items(output) {
  if (typeof output === "string") return [{ text: output.replace(/^Wall time.*\nOutput:\n/, "") }];
  const type = (url) => url.match(/^data:([^;]+)/)[1];
  return output.slice(1).map(({ text, image_url, audio_url }) => {
    return image_url ? { image: type(image_url) } : audio_url ? { audio: type(audio_url) } : { text };
  });
}

let saved = 0;
function save(value) {
  const file = `${scratch}/${saved++}.json`;
  fs.writeFileSync(file, JSON.stringify(value));
  return file;
}

const call = (args, name = "t") => ({ namespace: "mcp__srv", name, arguments: args });
const mapValues = (object, change) => Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));

async function names([{ servers, settings }]) {
  const labelled = (list, server) => list.map((name, index) => tool(name, { description: `${server} ${index}` }));
  const seen = await turn({ mcp_servers: mapValues(servers, (list, server) => puppet(labelled(list, server), settings)) });
  const flat = new Map(seen.tools.map(({ description, namespace, name }) => [description, `${namespace}__${name}`]));
  return [mapValues(servers, (list, server) => list.map((_, index) => flat.get(`${server} ${index}`) ?? null))];
}

async function schemas(cases) {
  const list = cases.map(({ schema }, index) => tool(`t${index}`, { inputSchema: schema }));
  const seen = await turn({ mcp_servers: { srv: puppet(list, cases[0].budget && { tool_input_schema_max_bytes: cases[0].budget }) } });
  return list.map(({ name }) => seen.tools.find((one) => one.name === name)?.parameters ?? null);
}

async function tools(cases) {
  const seen = await turn({ mcp_servers: Object.fromEntries(cases.map(({ fields }, index) => [`s${index}`, puppet([tool("t", fields)])])) });
  const offered = (index) => seen.tools.some(({ namespace }) => namespace === `mcp__s${index}`);
  return cases.map((_, index) => (offered(index) ? "offered" : seen.started[`s${index}`] ? "hidden" : "refused"));
}

// A letter for each of the 27 combinations: runs, asks once, asks always, denied.
async function approvals([{ config, settings }]) {
  const hints = [undefined, true, false];
  const combinations = hints.flatMap((readOnlyHint) =>
    hints.flatMap((destructiveHint) => hints.map((openWorldHint) => ({ readOnlyHint, destructiveHint, openWorldHint }))),
  );
  const list = combinations.map((annotations, index) => tool(`t${index}`, { annotations }));
  const seen = await turn({ ...config, mcp_servers: { srv: puppet(list, settings) } }, list.map(({ name }) => call({}, name)));
  const letter = ({ output, questions: [asked] }) => (asked ? (asked._meta.persist ? "o" : "a") : items(output)[0].text === "ran" ? "r" : "d");
  return [seen.calls.map(letter).join("")];
}

async function results(cases) {
  const { config, settings, model } = cases[0];
  const run = (mode, calls) => turn({ ...config, ...catalogued(model, mode), mcp_servers: { srv: puppet([tool("t")], settings) } }, calls);
  const direct = await run(null, cases.map(({ reply }) => call({ reply })));
  // What a script prints is truncated too, so it abbreviates long runs itself.
  const abbreviate = String.raw`replace(/(.)\1{31,}/g, (run, c) => "<" + c + "*" + run.length + ">")`;
  const script = ({ reply }) => ({ script: `text(JSON.stringify(await tools.mcp__srv__t(${JSON.stringify({ reply })})).${abbreviate})` });
  const scripted = await run("code_mode_only", cases.map(script));
  return cases.map((_, index) => ({
    direct: items(direct.calls[index].output),
    code_mode: JSON.parse(scripted.calls[index].output[1].text),
  }));
}

// For the legacy era and then the modern: "shown", or what the server or the model is told.
async function requests(cases) {
  const eras = [];
  for (const modern of [false, true]) {
    const seen = await turn({ ...cases[0].config, mcp_servers: { srv: puppet([tool("t")], {}, modern) } }, cases.map(({ ask }) => call({ ask })));
    eras.push(seen.calls.map(({ output, questions }) => (questions.length ? "shown" : items(output)[0].text.split("\n").at(-1).trim())));
  }
  return cases.map((_, index) => eras.map((era) => era[index]));
}
