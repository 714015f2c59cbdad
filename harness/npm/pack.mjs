// Makes the npm packages: `node pack.mjs VERSION OUT linux-x64=BINARY …` packs the launcher, and one
// package for each platform given.
import { execFileSync } from "node:child_process";
import { chmodSync, copyFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const [version, out, ...builds] = process.argv.slice(2);
const binaries = builds.map((build) => build.split(/=(.*)/, 2));
const here = fileURLToPath(new URL(".", import.meta.url));
const licences = ["LICENSE-MIT", "LICENSE-APACHE"].map((name) => join(here, "../..", name));

/**
 * @param {object} manifest
 * @param {string} program
 * @param {string[]} documents
 * @returns {void}
 */
function pack(manifest, program, documents) {
  const folder = mkdtempSync(join(tmpdir(), "mcp-assay-"));
  const common = { version, description: "Conformance and fuzz test harness for MCP servers", license: "MIT OR Apache-2.0" };
  writeFileSync(join(folder, "package.json"), JSON.stringify({ ...manifest, ...common }, null, 2));
  for (const file of [program, ...documents]) copyFileSync(file, join(folder, basename(file)));
  chmodSync(join(folder, basename(program)), 0o755);
  execFileSync("npm", ["pack", "--silent", "--pack-destination", resolve(out)], { cwd: folder, stdio: "inherit" });
  rmSync(folder, { recursive: true });
}

mkdirSync(out, { recursive: true });
for (const [platform, binary] of binaries) {
  const [os, cpu] = platform.split("-");
  pack({ name: `mcp-assay-${platform}`, os: [os], cpu: [cpu] }, binary, licences);
}
const optionalDependencies = Object.fromEntries(binaries.map(([platform]) => [`mcp-assay-${platform}`, version]));
pack(
  { name: "mcp-assay", bin: { "mcp-assay": "launcher.mjs" }, engines: { node: ">=18" }, optionalDependencies },
  join(here, "launcher.mjs"),
  [...licences, join(here, "../../README.md")],
);
