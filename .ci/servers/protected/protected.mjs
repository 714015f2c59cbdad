// A protected server on the official TypeScript SDK: PORT ISSUER jwt|introspection [CHECK-TO-SKIP].
import { randomUUID } from "node:crypto";
import { InvalidTokenError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createRemoteJWKSet, errors, jwtVerify } from "jose";

const [port, issuer, way, skipped] = process.argv.slice(2);
const resource = `http://127.0.0.1:${port}/mcp`;
const metadataPath = "/.well-known/oauth-protected-resource/mcp";
const keys = createRemoteJWKSet(new URL(`${issuer}/jwks`));

/** @param {string} token @returns {Promise<any>} */
async function claimsOf(token) {
  if (way === "introspection") {
    const response = await fetch(`${issuer}/introspect`, { method: "POST", body: new URLSearchParams({ token }) });
    const answer = /** @type {{active: boolean}} */ (await response.json());
    return answer.active ? answer : undefined;
  }
  try {
    return (await jwtVerify(token, keys, { issuer, algorithms: ["RS256"] })).payload;
  } catch (error) {
    // The SDK would check the expiry too, if it were told the real one.
    return skipped === "expiry" && error instanceof errors.JWTExpired ? { ...error.payload, exp: Infinity } : undefined;
  }
}

/** @param {string} token */
async function verifyAccessToken(token) {
  const claims = await claimsOf(token);
  if (!claims || (skipped !== "audience" && claims.aud !== resource)) throw new InvalidTokenError("Bad token");
  const { client_id: clientId, exp: expiresAt, sub } = claims;
  return { token, clientId, expiresAt, scopes: claims.scope.split(" "), extra: { sub } };
}

/** @type {Map<string, StreamableHTTPServerTransport>} */
const sessions = new Map();

/** @param {any} request @param {any} response */
async function serve(request, response) {
  if (request.headers.origin) return response.sendStatus(403);
  const [user, id] = [request.auth.extra.sub, request.headers["mcp-session-id"]];
  if (id) {
    const known = sessions.get(`${user} ${id}`);
    return known ? known.handleRequest(request, response, request.body) : response.sendStatus(404);
  }
  /** @type {StreamableHTTPServerTransport} */
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (opened) => void sessions.set(`${user} ${opened}`, transport),
  });
  const server = new McpServer({ name: "protected-typescript", version: "1.0.0" });
  server.registerTool("status", { description: "Says how it is." }, () => ({
    content: [{ type: "text", text: "Fine." }],
  }));
  await server.connect(transport);
  await transport.handleRequest(request, response, request.body);
}

/** @param {unknown} _ @param {any} response */
const describe = (_, response) =>
  response.json({ resource, authorization_servers: [issuer], scopes_supported: ["notes"] });
const guard = requireBearerAuth({
  verifier: { verifyAccessToken },
  requiredScopes: skipped === "scope" ? [] : ["notes"],
  resourceMetadataUrl: new URL(metadataPath, resource).href,
});
createMcpExpressApp().get(metadataPath, describe).all("/mcp", guard, serve).listen(Number(port), "127.0.0.1");
