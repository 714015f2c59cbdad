// Follows the author's scripts through the inspector.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { isAuthors, pathOf, speaksMcp, textOf } = require("./author.cjs");
const { describe } = require("./exception.cjs");
const { Script } = require("./script.cjs");

/** @typedef {InstanceType<typeof Script>} AuthorsScript */

/** An exception stops the process for a moment for each frame on its stack. Some code throws
 * thousands, or from deep in a recursion, so after this many frames the rest of a second goes unseen. */
const FRAMES_PER_SECOND = 4000;

/** @param {import("node:inspector").Session} session
 * @param {(kind: string, fields: object) => void} send
 * @param {<A extends unknown[]>(action: (...args: A) => void) => (...args: A) => void} quietly */
function watch(session, send, quietly) {
  /** A session on its own thread answers at once.
   * @param {string} method @param {object} [params] @returns {any} */
  function post(method, params) {
    let answer;
    session.post(method, params, (_, result) => (answer = result));
    return answer;
  }

  /** The author's scripts, by id. @type {Map<string, AuthorsScript>} */
  const scripts = new Map();
  /** @type {AuthorsScript[]} */
  const unread = [];
  /** The files that the harness has from earlier processes. @type {string[]} */
  const known = JSON.parse(fs.readFileSync(path.join(__dirname, "known"), "utf8"));
  const described = new Set();
  let [serves, latest, frames, second] = [false, "", 0, 0];

  /** A launcher or a proxy has files of its own too, which are not the server's. */
  function isServer() {
    return (serves ||= unread.splice(0).some((script) => speaksMcp(script.code)));
  }

  /** @param {AuthorsScript} script */
  function sendFiles(script) {
    for (const { path: file, text, counted } of script.files) {
      if (described.has(file)) continue;
      described.add(file);
      if (known.some((it) => file.endsWith(it))) continue;
      send("file", { path: file, text, statements: counted.map((line) => [line, line]) });
    }
  }

  function sendLines() {
    if (!isServer()) return;
    for (const { scriptId, functions } of post("Profiler.takePreciseCoverage").result) {
      const script = scripts.get(scriptId);
      if (!script) continue;
      sendFiles(script);
      for (const ran of script.newLines(functions)) send("ran", ran);
    }
  }

  /** @param {import("node:inspector").Debugger.PausedEventDataType} pause */
  function paused(pause) {
    if (Math.floor(process.uptime()) > second) [frames, second] = [0, Math.floor(process.uptime())];
    frames += 5 + pause.callFrames.length;
    if (frames > FRAMES_PER_SECOND) {
      post("Debugger.setPauseOnExceptions", { state: "none" });
      const rest = 1000 * (1 - (process.uptime() % 1));
      setTimeout(() => post("Debugger.setPauseOnExceptions", { state: "all" }), rest).unref();
    }
    const found = isServer() && describe(pause, scripts);
    // An exception that is caught and thrown again began where it was first seen.
    if (!found || (found.stack === latest && found.isRethrown)) return;
    latest = found.stack;
    found.scripts.forEach(sendFiles);
    send("exception", found.exception);
  }

  /** @param {import("node:inspector").Debugger.ScriptParsedEventDataType} parsed */
  function meet({ scriptId, url, sourceMapURL, length }) {
    const file = pathOf(url);
    if (!file || !isAuthors(file)) return;
    const read = () => {
      // The file is quicker to read, but a loader may have changed the code.
      const saved = textOf(file);
      return saved?.length === length ? saved : post("Debugger.getScriptSource", { scriptId }).scriptSource;
    };
    const script = new Script(file, read, sourceMapURL);
    scripts.set(scriptId, script);
    if (!serves) unread.push(script);
  }

  session.on("Debugger.scriptParsed", quietly(({ params }) => meet(params)));
  session.on("Debugger.paused", quietly(({ params }) => paused(params)));
  post("Debugger.enable", { maxScriptsCacheSize: 0 });
  post("Debugger.setPauseOnExceptions", { state: "all" });
  return { isServer, sendLines };
}

module.exports = { watch };
