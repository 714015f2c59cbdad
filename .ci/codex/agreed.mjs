// Checks that the real Codex gives the values that the unit tests hold the harness to.
// With --record, writes down what it gives instead.
import assert from "node:assert/strict";
import fs from "node:fs";
import { observers, setUp } from "./observe.mjs";

// In the files, <x*40> stands for forty times x.
const expand = (text) => text.replace(/<(.)\*(\d+)>/gu, (_, c, count) => c.repeat(count));
const abbreviate = (text) => text.replace(/(.)\1{31,}/gu, (run, c) => `<${c}*${[...run].length}>`);

async function confirm(name, observe) {
  const file = new URL(`../../harness/src/hosts/codex/agreed/${name}.jsonl`, import.meta.url);
  const cases = expand(fs.readFileSync(file, "utf8")).split("\n").filter(Boolean).map((line) => JSON.parse(line));
  const record = process.argv.includes("--record");
  for (const key of new Set(cases.map(setUp))) {
    const group = cases.filter((one) => setUp(one) === key);
    const values = JSON.parse(expand(JSON.stringify(await observe(group))));
    group.forEach((one, index) => {
      if (record) one.codex = values[index];
      assert.deepEqual(values[index], one.codex, `${name}: Codex now gives ${abbreviate(`${JSON.stringify(values[index])} for ${JSON.stringify(one)}`)}`);
    });
  }
  if (record) fs.writeFileSync(file, cases.map((one) => `${abbreviate(JSON.stringify(one))}\n`).join(""));
  console.log(`${name}: Codex gives all ${cases.length} agreed values`);
}

// Two at a time, since much of a turn is waiting.
const pending = Object.entries(observers).values();
await Promise.all([pending, pending].map(async (queue) => {
  for (const [name, observe] of queue) await confirm(name, observe);
}));
