// Reads a source map into a table from offsets in the generated code to places in the sources.
"use strict";

const path = require("node:path");
const { pathOf, textOf } = require("./author.cjs");

/** Lines and columns count from 0, and `source` is -1 for code that comes from none.
 * @typedef {{offset: number, source: number, line: number, column: number}} Segment */
/** @typedef {{path: string, text: string | undefined}} Source */

const [COMMA, SEMICOLON] = [44, 59];
const DIGITS = new Int8Array(128);
[..."ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"].forEach((digit, value) => {
  DIGITS[digit.charCodeAt(0)] = value;
});

/** The sources and the mappings of a script's map. `undefined` if there is none.
 * @param {string} script @param {string} url */
function readMap(script, url) {
  const isInline = url.startsWith("data:");
  const file = isInline ? script : (pathOf(url) ?? path.resolve(script, "..", decodeURI(url)));
  const data = url.slice(url.indexOf(",") + 1);
  let map;
  try {
    map = JSON.parse(isInline ? Buffer.from(data, "base64").toString() : (textOf(file) ?? ""));
  } catch {
    return undefined;
  }
  if (typeof map?.mappings !== "string" || !Array.isArray(map.sources)) return undefined;
  /** @type {Source[]} */
  const sources = map.sources.map((/** @type {unknown} */ name, /** @type {number} */ index) => {
    // webpack names its sources from the root of the project, where its output is one level down.
    const relative = String(name).replace(/^webpack:\/\/[^/]*\//, "../");
    const found = pathOf(relative) ?? path.resolve(file, "..", map.sourceRoot ?? "", relative);
    return { path: found, text: map.sourcesContent?.[index] ?? undefined };
  });
  return { sources, mappings: /** @type {string} */ (map.mappings) };
}

/** Of a run of segments whose source is not wanted, only the first is kept.
 * @param {string} mappings @param {number[]} lineStarts @param {boolean[]} isWanted */
function decode(mappings, lineStarts, isWanted) {
  /** @type {Segment[]} */
  const segments = [];
  // A bundle has a million digits, so this keeps to plain numbers.
  let row = 0, offset = 0, source = 0, line = 0, column = 0;
  let field = 0, value = 0, shift = 0, wasWanted = false;
  const codes = Buffer.from(`${mappings};`, "latin1");
  for (let at = 0; at < codes.length; at++) {
    const code = codes[at];
    if (code !== COMMA && code !== SEMICOLON) {
      const digit = DIGITS[code];
      value |= (digit & 31) << shift;
      shift += 5;
      if (digit & 32) continue;
      const step = value & 1 ? -(value >> 1) : value >> 1;
      if (field === 0) offset += step;
      else if (field === 1) source += step;
      else if (field === 2) line += step;
      else if (field === 3) column += step;
      field += 1;
      value = shift = 0;
      continue;
    }
    const wanted = field >= 4 && isWanted[source] === true;
    if (field > 0 && (wanted || wasWanted) && row < lineStarts.length) {
      segments.push({ offset: lineStarts[row] + offset, source: wanted ? source : -1, line, column });
      wasWanted = wanted;
    }
    field = 0;
    if (code === SEMICOLON) {
      row += 1;
      offset = 0;
    }
  }
  return segments;
}

module.exports = { decode, readMap };
