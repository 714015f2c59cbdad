// A protected server on the TypeScript SDK. It takes a port and an issuer.
import { createMcpExpressApp, mcpAuthMetadataRouter, requireBearerAuth } from "@modelcontextprotocol/express";
import { toNodeHandler } from "@modelcontextprotocol/node";
import * as mcp from "@modelcontextprotocol/server";
import { createRemoteJWKSet, jwtVerify } from "jose";
import { z } from "zod";

const [port, issuer] = process.argv.slice(2);
const url = new URL(`http://127.0.0.1:${port}/mcp`);
const discovered = await fetch(`${issuer}/.well-known/openid-configuration`);
const oauthMetadata = /** @type {mcp.OAuthMetadata & {jwks_uri: string}} */ (await discovered.json());
const keys = createRemoteJWKSet(new URL(oauthMetadata.jwks_uri));

/** @param {string} token */
async function verifyAccessToken(token) {
  const { payload } = await jwtVerify(token, keys, { issuer, audience: url.href }).catch(() => {
    throw new mcp.OAuthError(mcp.OAuthErrorCode.InvalidToken, "The token is not valid");
  });
  const scopes = String(payload.scope).split(" ");
  return { token, clientId: String(payload.client_id), scopes, expiresAt: payload.exp, extra: { user: payload.sub } };
}

/** @type {(text: string) => mcp.CallToolResult} */
const say = (text) => ({ content: [{ type: "text", text }] });

function build() {
  const server = new mcp.McpServer({ name: "protected", version: "1.0.0" });
  const tool = { inputSchema: z.object({}), annotations: { readOnlyHint: true, openWorldHint: false } };
  server.registerTool("whoami", { ...tool, description: "Names the user." }, (_, { http }) =>
    say(String(http?.authInfo?.extra?.user)),
  );
  server.registerTool("drafts", { ...tool, description: "For authors.", scopeChallenge: mcp.requireScopes("write") }, () =>
    say("None."),
  );
  return server;
}

const handle = toNodeHandler(mcp.createMcpHandler(build));
const resourceMetadataUrl = mcp.getOAuthProtectedResourceMetadataUrl(url);
createMcpExpressApp()
  .use(mcpAuthMetadataRouter({ oauthMetadata, resourceServerUrl: url, scopesSupported: ["read"] }))
  .use("/mcp", requireBearerAuth({ verifier: { verifyAccessToken }, requiredScopes: ["read"], resourceMetadataUrl }))
  .all("/mcp", (request, response) => handle(request, response, request.body))
  .listen(Number(port), "127.0.0.1");
