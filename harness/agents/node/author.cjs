// Tells the author's files from those of the SDK and of other dependencies.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { fileURLToPath } = require("node:url");

/** These only start another process, so watching them would be time lost. */
const LAUNCHERS = /[\\/]node_modules[\\/](npm|pnpm|yarn|corepack|tsx|cross-env|nodemon)$/;
/** The SDK is a dependency even where it is linked from a checkout. */
const SDK = /^@modelcontextprotocol\/(sdk|core|server|client|node|express|hono)$/;
const INSTALLED = /^.*[\\/]node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/;
const IMPORTS_SDK = /\b(from|import|require)\s*\(?\s*["'][^"'\n]{0,80}(mcp|modelcontextprotocol)/;

/** The folder of the installed package that holds a file. @param {string} file */
function packageOf(file) {
  return INSTALLED.exec(file)?.[0];
}

/** @param {string} file */
function textOf(file) {
  try {
    return fs.readFileSync(file, "utf8");
  } catch {
    return undefined;
  }
}

const entryPackage = (() => {
  try {
    return packageOf(fs.realpathSync(process.argv[1] ?? ""));
  } catch {
    return packageOf(process.argv[1] ?? "");
  }
})();

/** A package that is run is the server, unless it is a general tool that runs the server's files. */
const serverPackage =
  entryPackage && /mcp|model ?context ?protocol/i.test(textOf(`${entryPackage}/package.json`) ?? "")
    ? entryPackage
    : undefined;

/** @type {Map<string, boolean>} */
const sdkFolders = new Map();

/** @param {string} folder @returns {boolean} */
function isInSdk(folder) {
  let answer = sdkFolders.get(folder);
  if (answer === undefined) {
    const name = /"name"\s*:\s*"([^"]*)"/.exec(textOf(path.join(folder, "package.json")) ?? "")?.[1];
    const parent = path.dirname(folder);
    answer = name === undefined ? parent !== folder && isInSdk(parent) : SDK.test(name);
    sdkFolders.set(folder, answer);
  }
  return answer;
}

/** @param {string} file */
function isAuthors(file) {
  const installed = packageOf(file);
  if (installed) return installed === serverPackage;
  const folder = path.dirname(file);
  return folder !== __dirname && !path.basename(file).startsWith(".pnp.") && !isInSdk(folder);
}

/** The file behind the name of a script, if it has one. @param {string} url */
function pathOf(url) {
  if (url.startsWith("file:")) return fileURLToPath(url);
  return path.isAbsolute(url) ? url : undefined;
}

function isLauncher() {
  return LAUNCHERS.test(entryPackage ?? "");
}

/** Whether code imports an SDK, or shakes hands by itself. @param {string} code */
function speaksMcp(code) {
  return IMPORTS_SDK.test(code) || /\b(protocolVersion|supportedVersions|inputSchema)\b/.test(code);
}

module.exports = { isAuthors, isLauncher, pathOf, speaksMcp, textOf };
