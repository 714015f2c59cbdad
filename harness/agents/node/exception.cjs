// Describes an exception at which the debugger has stopped.
"use strict";

const { pathOf } = require("./author.cjs");

/** @typedef {InstanceType<typeof import("./script.cjs").Script>} Script */
/** @typedef {{script: Script, frame: {path: string, line: number, column: number, function: string}}} Found */

const MOST_FRAMES = 8;
const LONGEST_MESSAGE = 2000;
const STACK_LINE = /^\s+at (?:async )?(?:(.*?) \()?(.+?):(\d+):(\d+)\)?$/gm;

/** The author's frames in the text of a stack, which also has the functions that await a promise.
 * @param {string} stack @param {Script[]} scripts @returns {Found[]} */
function awaiting(stack, scripts) {
  return [...stack.matchAll(STACK_LINE)].flatMap(([, name = "", url, row, column]) => {
    const path = pathOf(url);
    // Where Node applies source maps, the stack names the sources already.
    const isMapped = (/** @type {Script} */ it) =>
      process.sourceMapsEnabled !== false && it.mapUrl && it.files.some((file) => file.path === path);
    const mapped = scripts.find(isMapped);
    const script = mapped ?? scripts.find((it) => it.path === path);
    const place = mapped && path ? { path, line: +row, column: +column } : script?.place(+row - 1, +column - 1);
    return script && place ? [{ script, frame: { ...place, function: name } }] : [];
  });
}

/** `undefined` if none of the author's code had a part in it.
 * @param {import("node:inspector").Debugger.PausedEventDataType} pause
 * @param {Map<string, Script>} scripts */
function describe({ reason, data, callFrames }, scripts) {
  if (reason !== "exception" && reason !== "promiseRejection") return undefined;
  const thrown = /** @type {import("node:inspector").Runtime.RemoteObject} */ (data);
  const stack = thrown.description ?? String(thrown.value);
  const running = callFrames.slice(0, 64).map(({ location, functionName }) => {
    const script = scripts.get(location.scriptId);
    const place = script?.place(location.lineNumber, location.columnNumber ?? 0);
    return script && place && { script, frame: { ...place, function: functionName } };
  });
  let found = running.filter((it) => it !== undefined);
  if (found.length === 0) found = awaiting(stack, [...scripts.values()]);
  if (found.length === 0) return undefined;

  const top = callFrames[0]?.location;
  const [before, code] = running[0]?.script.around(top.lineNumber, top.columnNumber ?? 0) ?? ["", ""];
  const isThrown = /^throw\b/.test(code) || /\bthrow\s*$/.test(before);
  // A promise is also rejected by a call, such as `reject(new Error())`.
  const isRejected = reason === "promiseRejection" && /^(Promise\.)?rej\w*\(|^[\w$]+\(new /.test(code);
  const raiser = !running[0] ? "library" : isThrown || isRejected ? "author" : "runtime";
  // In minified code the SDK's own refusals would pass for the author's.
  if (raiser !== "runtime" && found[0].script.files[0].counted.length === 0) return undefined;
  const head = stack.split(/\n\s+at /, 1)[0];
  const message = thrown.subtype === "error" ? head.replace(/^[\w$.]*( \[\w+\])?(: |$)/, "") : head;
  return {
    stack,
    isRethrown: /^throw\s+[\w$]+\s*($|[;}\n])/.test(code),
    scripts: found.map((it) => it.script),
    exception: {
      type: thrown.className ?? thrown.type,
      message: message.slice(0, LONGEST_MESSAGE).toWellFormed?.() ?? message.slice(0, LONGEST_MESSAGE),
      raiser,
      frames: found.slice(0, MOST_FRAMES).map((it) => it.frame),
    },
  };
}

module.exports = { describe };
