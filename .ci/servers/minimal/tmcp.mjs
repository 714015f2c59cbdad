// The least that an author writes on tmcp. With ONLY_TOOLS set, it has no prompts or resources.
import { ZodJsonSchemaAdapter } from "@tmcp/adapter-zod";
import { StdioTransport } from "@tmcp/transport-stdio";
import { McpServer } from "tmcp";
import { prompt, resource, tool } from "tmcp/utils";
import { z } from "zod";

const more = process.env.ONLY_TOOLS ? undefined : { prompts: {}, resources: {} };
const server = new McpServer(
  { name: "minimal", version: "1.0.0", description: "A dictionary." },
  { adapter: new ZodJsonSchemaAdapter(), capabilities: { logging: {}, tools: {}, ...more } },
);
const annotations = { readOnlyHint: true, openWorldHint: false };
const schema = z.object({ word: z.string() });
/** @param {string} uri */
const read = (uri) => resource.text(uri, "A page.", "text/plain");

server.tool({ name: "measure", description: "Counts letters.", schema, annotations }, ({ word }) =>
  tool.text(String(word.length)),
);
server.tool({ name: "status", description: "Says how it is.", annotations }, () => tool.text("Fine."));
if (more) {
  server.prompt({ name: "define", description: "Asks for a meaning.", schema }, ({ word }) =>
    prompt.text(`Define ${word}.`),
  );
  server.resource({ name: "about", description: "The first page.", uri: "book://about" }, read);
  server.template({ name: "page", description: "Any page.", uri: "book://pages/{page}" }, read);
}
new StdioTransport(server).listen();
