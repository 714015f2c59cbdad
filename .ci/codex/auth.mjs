// Compares the auth status and the scopes that mcp-assay predicts with those of the real Codex.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { scratch } from "./codex.mjs";

// The scopes in the challenge, in the resource's metadata and in the issuer's, and a line of config.toml.
const CASES = [
  { challenge: "c1 c2", resource: ["r"], issuer: ["i"] },
  { resource: ["r"], issuer: ["i", "offline_access"], hasLink: true },
  { issuer: ["i", "offline_access"] },
  { issuer: ["offline_access"] },
  {},
  { challenge: "c", issuer: ["offline_access"], config: 'scopes = ["k"]' },
  { challenge: "c", resource: ["r"], issuer: ["i"], config: "scopes = []", hasLink: true },
  { challenge: "c", resource: ["r"], issuer: ["i"], config: "scopes = []" },
  { issuer: ["i"], config: "scopes = []" },
  { issuer: ["i"], lacks: /protected-resource/ },
  { lacks: /well-known/ },
  { resource: ["r"], issuerPath: "/other" },
  { config: 'bearer_token_env_var = "TOKEN"' },
  { config: 'http_headers = { Authorization = "Bearer abc" }' },
  { resource: ["r"], config: 'http_headers = { X-Key = "abc" }' },
];

function serve({ challenge, resource, issuer, issuerPath = "", lacks, hasLink }) {
  return http.createServer(({ url, headers }, response) => {
    const origin = `http://${headers.host}`;
    const body = {
      "/.well-known/oauth-protected-resource/mcp": {
        resource: `${origin}/mcp`, authorization_servers: [origin], scopes_supported: resource,
      },
      "/.well-known/oauth-authorization-server": {
        issuer: origin + issuerPath, scopes_supported: issuer, response_types_supported: ["code"],
        authorization_endpoint: `${origin}/authorize`, token_endpoint: `${origin}/token`,
        registration_endpoint: `${origin}/register`, code_challenge_methods_supported: ["S256"],
      },
      "/register": { client_id: "codex", redirect_uris: [] },
    }[url];
    const scope = challenge ? `, scope="${challenge}"` : "";
    const link = hasLink ? `, resource_metadata="${origin}/.well-known/oauth-protected-resource/mcp"` : "";
    if (url === "/mcp") response.writeHead(401, { "www-authenticate": `Bearer realm="a"${scope}${link}` }).end();
    else if (!body || lacks?.test(url)) response.writeHead(404).end();
    else response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(body));
  });
}

const LINK = /http\S+\/authorize\?\S+(?=\s)/;

/** What it prints, up to a link for signing in. */
async function run(home, program, ...words) {
  const env = { PATH: home, HOME: home, CODEX_HOME: home, TOKEN: "abc" };
  const child = spawn(program, words, { env, stdio: ["ignore", "pipe", "ignore"], timeout: 60_000 });
  let printed = "";
  child.stdout.on("data", (piece) => LINK.test((printed += piece)) && child.kill());
  await once(child, "close");
  return printed;
}

for (const one of CASES) {
  const server = serve(one).listen(0, "127.0.0.1");
  await once(server, "listening");
  const home = fs.mkdtempSync(path.join(scratch, "home-"));
  const config = path.join(home, "config.toml");
  const url = `http://127.0.0.1:${server.address().port}/mcp`;
  fs.writeFileSync(config, `mcp_oauth_credentials_store = "file"\n[mcp_servers.s]\nurl = "${url}"\n${one.config ?? ""}\n`);

  const { CODEX, ASSAY } = process.env;
  const status = JSON.parse(await run(home, CODEX, "mcp", "list", "--json"))[0].auth_status;
  const link = status === "not_logged_in" && (await run(home, CODEX, "mcp", "login", "s")).match(LINK)[0];
  const scopes = (link && new URL(link).searchParams.get("scope")) || "";
  const shown = await run(home, ASSAY, "inspect", "--host", "codex", "--format", "json", "--servers", config);
  const { auth } = JSON.parse(shown).servers[0].host;
  assert.deepEqual([auth.status, auth.scopes.join(" ")], [status, scopes], JSON.stringify(one));
  server.close().closeAllConnections();
}
console.log(`auth: ${CASES.length} servers agree`);
