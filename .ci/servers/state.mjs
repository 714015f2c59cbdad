// A server on the official TypeScript SDK, which signs its request state with the SDK's codec.
import { randomBytes, randomUUID } from "node:crypto";
import {
  McpServer,
  acceptedContent,
  createRequestStateCodec,
  inputRequired,
} from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

/** @typedef {{tool: string, flight: string, seat?: string}} State */

const codec = createRequestStateCodec({ key: randomBytes(32) });
const annotations = { readOnlyHint: true, openWorldHint: false };
const seatForm = z.object({ seat: z.enum(["aisle", "window"]) });
const termsForm = z.object({ agree: z.boolean() });

/** @param {string} key @param {z.ZodObject} requestedSchema @param {State} state */
async function ask(key, requestedSchema, state) {
  const question = inputRequired.elicit({ message: `About ${state.flight}`, requestedSchema });
  return inputRequired({ inputRequests: { [key]: question }, requestState: await codec.mint(state) });
}

/** @param {string} text */
function say(text) {
  return { content: [{ type: "text", text }] };
}

serveStdio(() => {
  const server = new McpServer(
    { name: "state-typescript", version: "1.0.0" },
    { requestState: { verify: codec.verify } },
  );
  for (const tool of ["hold_seat", "change_seat"]) {
    const inputSchema = z.object({ flight: z.string() });
    server.registerTool(tool, { inputSchema, annotations }, async ({ flight }, { mcpReq }) => {
      /** @type {State | undefined} */
      const state = mcpReq.requestState();
      // The codec leaves it to the server to bind the state to its request.
      if (state?.tool !== tool || state.flight !== flight) return ask("seat", seatForm, { tool, flight });
      if (state.seat === undefined) {
        const picked = acceptedContent(mcpReq.inputResponses, "seat", seatForm);
        return picked ? ask("terms", termsForm, { ...state, ...picked }) : say("Maybe later.");
      }
      if (!acceptedContent(mcpReq.inputResponses, "terms", termsForm)?.agree) return say("Maybe later.");
      return say(`Holding a ${state.seat} seat on ${flight} as ${randomUUID()} since ${new Date().toISOString()}.`);
    });
  }
  return server;
});
