// Loaded into each Node process of a server by `--require`. It tells the harness which of the
// author's lines ran and what they threw. It must never print, throw or keep the process alive.
"use strict";

const fs = require("node:fs");
const path = require("node:path");

/** How often it looks for a question from the harness: usually, and just after one. */
const IDLE_MS = 20;
const EAGER_MS = 1;
/** Lines are also sent unasked, since a process that hangs or is killed can answer nothing. */
const UNASKED_MS = 5000;

/** @type {number | undefined} */
let events;

/** @param {string} kind @param {object} fields */
function send(kind, fields) {
  events ??= fs.openSync(path.join(__dirname, "events"), "a");
  fs.writeSync(events, `${JSON.stringify({ [kind]: fields })}\n`);
}

/** @template {unknown[]} A @param {(...args: A) => void} action @returns {(...args: A) => void} */
function quietly(action) {
  return (...args) => {
    try {
      action(...args);
    } catch {
      // The server must not notice.
    }
  };
}

function listen() {
  const session = new (require("node:inspector").Session)();
  session.connect();
  // Code from that cache has no counters for its blocks.
  process.env.NODE_DISABLE_COMPILE_CACHE = "1";
  session.post("Profiler.enable");
  session.post("Profiler.startPreciseCoverage", { callCount: true, detailed: true });

  // Each byte of this file is a question.
  const questions = fs.openSync(path.join(__dirname, "questions"), "r");
  const { pid, uptime } = process;
  const later = setTimeout;
  /** The debugger is costly, so it starts at the first question, which comes before the first call.
   * @type {ReturnType<typeof import("./watch.cjs").watch> | undefined} */
  let watcher;
  let [answered, askedAt, sentAt] = [0, -Infinity, 0];

  function look() {
    const now = uptime() * 1000;
    later(quietly(look), now - askedAt < 200 ? EAGER_MS : IDLE_MS).unref();
    const asked = fs.fstatSync(questions).size;
    const isAsked = asked > answered;
    if (!isAsked && !(watcher && now - sentAt > UNASKED_MS)) return;
    watcher ??= require("./watch.cjs").watch(session, send, quietly);
    if (asked > 1 || !isAsked) quietly(watcher.sendLines)();
    sentAt = now;
    if (isAsked) {
      [answered, askedAt] = [asked, now];
      send("answered", { pid, questions: asked, serves: watcher.isServer() });
    }
  }

  process.on("exit", quietly(() => {
    watcher?.sendLines();
    send("left", { pid });
  }));
  send("listening", { pid });
  look();
}

quietly(() => {
  const isNode = !process.versions.bun && !process.versions.deno;
  if (!isNode || !require("node:worker_threads").isMainThread) return;
  if (require("./author.cjs").isLauncher()) return;
  try {
    listen();
  } catch (error) {
    send("failed", { why: `Node ${process.versions.node} refused it: ${error}` });
  }
})();
