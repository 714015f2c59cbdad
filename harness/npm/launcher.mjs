#!/usr/bin/env node
// Runs the binary that npm installed for this platform.
import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { constants } from "node:os";

/** @returns {string} */
function binary() {
  const platform = `${process.platform}-${process.arch}`;
  const file = process.platform === "win32" ? "mcp-assay.exe" : "mcp-assay";
  try {
    return createRequire(import.meta.url).resolve(`mcp-assay-${platform}/${file}`);
  } catch {
    console.error(`error: no mcp-assay binary is installed for ${platform}; install with optional dependencies, or with cargo`);
    process.exit(2);
  }
}

const child = spawn(binary(), process.argv.slice(2), { stdio: "inherit" });
// On Windows the console sends Ctrl-C to the child as well, and `kill` would end it without a report.
process.on("SIGINT", () => process.platform === "win32" || child.kill("SIGINT"));
for (const signal of ["SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill(signal));
child.on("error", (cause) => {
  console.error(`error: cannot start mcp-assay: ${cause.message}`);
  process.exit(2);
});
child.on("exit", (status, signal) => process.exit(signal ? 128 + constants.signals[signal] : status));
