// One script that V8 runs, seen as the author's source files that it was made from.
"use strict";

const { isAuthors, textOf } = require("./author.cjs");
const { decode, readMap } = require("./source-map.cjs");

/** @typedef {import("node:inspector").Profiler.FunctionCoverage} FunctionCoverage */
/** @typedef {import("./source-map.cjs").Segment} Segment */
/** `counted` holds the lines that coverage is measured over. Like c8, it leaves none of a source out.
 * @typedef {{path: string, text: string, lines: string[], counted: number[], sent: Set<number>}} File */

/** Code whose lines are longer than this on average is minified, and they say nothing. */
const LONGEST_MEAN_LINE = 250;
/** Bundlers put such a comment before the code of each module. */
const MODULE_COMMENT = /^\/\/(?:#region | )(\S+\.(?:[cm]?[jt]sx?|json))\s*$/;

/** @param {string} path @param {string} text @returns {File} */
function fileOf(path, text) {
  const lines = text.replace(/\n$/, "").split("\n");
  return { path, text, lines, counted: lines.map((_, index) => index + 1), sent: new Set() };
}

/** The lines of a script without a source map, less those of the dependencies bundled into it.
 * @param {string[]} lines */
function ownLines(lines) {
  const modules = lines.map((line) => MODULE_COMMENT.exec(line)?.[1]);
  // What comes before the first module is the bundler's own.
  let isOwn = !modules.some((name) => name?.includes("node_modules/"));
  return modules.flatMap((name, index) => {
    if (name) isOwn = !name.includes("node_modules/");
    return isOwn ? [index + 1] : [];
  });
}

class Script {
  /** @type {string | undefined} */ #code;
  /** @type {{starts: number[], files: (File | undefined)[], segments?: Segment[]} | undefined} */ #layout;
  /** For each character of the code, whether it has run. @type {Uint8Array | undefined} */ #ran;
  /** The start and end of each function seen so far. @type {Map<string, [number, number]>} */
  #functions = new Map();

  /** Nothing is read until it is needed.
   * @param {string} path @param {() => string} read @param {string | undefined} mapUrl */
  constructor(path, read, mapUrl) {
    this.path = path;
    this.read = read;
    this.mapUrl = mapUrl;
  }

  get code() {
    return (this.#code ??= this.read());
  }

  get layout() {
    return (this.#layout ??= this.#layOut());
  }

  get files() {
    return this.layout.files.filter((file) => file !== undefined);
  }

  #layOut() {
    const starts = [0];
    for (let at = -1; (at = this.code.indexOf("\n", at + 1)) >= 0; ) starts.push(at + 1);
    const map = this.mapUrl ? readMap(this.path, this.mapUrl) : undefined;
    const files = map?.sources.map(({ path, text }) => {
      const found = isAuthors(path) && !path.endsWith(".json") ? (text ?? textOf(path)) : undefined;
      return found === undefined ? undefined : fileOf(path, found);
    });
    if (map && files?.some(Boolean)) {
      return { starts, files, segments: decode(map.mappings, starts, files.map(Boolean)) };
    }
    // Node blanks out the types of a TypeScript file, and keeps its lines.
    const saved = /\.[cm]?ts$/.test(this.path) && !map ? textOf(this.path) : undefined;
    const file = fileOf(this.path, saved ?? this.code);
    const isMinified = file.text.length > 4000 && file.text.length > file.lines.length * LONGEST_MEAN_LINE;
    file.counted = isMinified ? [] : ownLines(file.lines);
    return { starts, files: [file] };
  }

  /** Where a position in the code, counted from 0, is in the author's source, counted from 1.
   * @param {number} row @param {number} column */
  place(row, column) {
    const { starts, files, segments } = this.layout;
    if (!segments) {
      const counted = files[0]?.counted ?? [];
      const isOwn = counted.length === 0 || counted.includes(row + 1);
      return isOwn ? { path: this.path, line: row + 1, column: column + 1 } : undefined;
    }
    const offset = starts[row] + column;
    const segment = segments.findLast((it) => it.offset <= offset);
    const file = segment && files[segment.source];
    return file && { path: file.path, line: segment.line + 1, column: segment.column + 1 };
  }

  /** The code just before and from a position. @param {number} row @param {number} column */
  around(row, column) {
    const offset = this.layout.starts[row] + column;
    return [this.code.slice(Math.max(0, offset - 40), offset), this.code.slice(offset, offset + 80)];
  }

  /** Takes in V8's counts since it was last asked, and gives the lines that ran for the first time.
   * @param {FunctionCoverage[]} functions */
  newLines(functions) {
    if (!this.#absorb(functions)) return [];
    const ran = this.layout.segments ? this.#mappedLines() : [this.#plainLines()];
    return this.layout.files.flatMap((file, index) => {
      const lines = file?.counted.filter((line) => ran[index][line - 1] && !file.sent.has(line));
      lines?.forEach((line) => file?.sent.add(line));
      return file && lines?.length ? [{ path: file.path, lines }] : [];
    });
  }

  /** Says whether anything is new. @param {FunctionCoverage[]} all */
  #absorb(all) {
    // Most of a bundle is dependencies, which come first.
    const { starts, files, segments } = this.layout;
    const first = segments?.[0]?.offset ?? starts[(files[0]?.counted[0] ?? starts.length) - 1];
    const functions = all.filter((it) => it.ranges[0].endOffset >= first);
    const ran = (this.#ran ??= new Uint8Array(this.code.length + 1));
    // V8 leaves out most functions that did not run, which would pass for part of what is around them.
    const idle = new Map(this.#functions);
    for (const { ranges: [{ startOffset, endOffset }] } of functions) {
      idle.delete(`${startOffset}-${endOffset}`);
      this.#functions.set(`${startOffset}-${endOffset}`, [startOffset, endOffset]);
    }
    const ranges = functions.flatMap((it) => it.ranges);
    for (const [startOffset, endOffset] of idle.values()) ranges.push({ startOffset, endOffset, count: 0 });
    ranges.sort((one, other) => one.startOffset - other.startOffset || other.endOffset - one.endOffset);
    const now = new Uint8Array(ran.length);
    for (const { startOffset, endOffset, count } of ranges) now.fill(count ? 1 : 0, startOffset, endOffset);
    let isNew = false;
    for (let start = 0, end = 0; (start = now.indexOf(1, end)) >= 0; ) {
      end = now.indexOf(0, start);
      if (end < 0) end = now.length;
      isNew ||= ran.subarray(start, end).includes(0);
      ran.fill(1, start, end);
    }
    return isNew;
  }

  /** A line has run if any of it has. */
  #plainLines() {
    const { starts } = this.layout;
    return starts.map((start, row) => {
      const next = starts[row + 1] ?? this.code.length + 1;
      const end = next - (this.code[next - 2] === "\r" ? 2 : 1);
      return this.#ran?.subarray(start, Math.max(end, start + 1)).includes(1);
    });
  }

  #mappedLines() {
    const { files, segments = [] } = this.layout;
    /** @type {(boolean | undefined)[][]} */
    const ran = files.map(() => []);
    for (const { offset, source, line } of segments) {
      if (source >= 0) ran[source][line] ||= this.#ran?.[offset] === 1;
    }
    // A line without code of its own goes with the next one, unless that is at the top level.
    files.forEach((file, source) => {
      let next = true;
      for (let row = (file?.lines.length ?? 0) - 1; row >= 0; row--) {
        const own = ran[source][row];
        if (own === undefined) ran[source][row] = next;
        else next = own || !/^[\s})\]]/.test(file?.lines[row] ?? "");
      }
    });
    return ran;
  }
}

module.exports = { Script };
