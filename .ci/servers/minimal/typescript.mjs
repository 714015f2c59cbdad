// The least that an author writes on the TypeScript SDK, version 1 or 2. With a port, it serves HTTP.
// With TASKS set, version 1 offers tasks.
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { z } from "zod";

const port = Number(process.argv[2]);
const second = await import("@modelcontextprotocol/server").catch(() => undefined);
// The two versions have the same methods, and types that do not unite.
/** @type {Record<"McpServer" | "ResourceTemplate", any>} */
const { McpServer, ResourceTemplate } = second ?? (await import("@modelcontextprotocol/sdk/server/mcp.js"));

/** @param {Record<string, z.ZodType>} fields */
const schema = (fields) => (second ? z.object(fields) : fields);
/** @param {string} text */
const say = (text) => ({ content: [{ type: "text", text }] });
/** @param {URL} uri */
const read = (uri) => ({ contents: [{ uri: uri.href, mimeType: "text/plain", text: "A page." }] });
/** @param {{word: string}} input */
const measure = ({ word }) => say(String(word.length));
/** @param {{word: string}} input */
const define = ({ word }) => ({ messages: [{ role: "user", content: { type: "text", text: `Define ${word}.` } }] });

/** @typedef {import("@modelcontextprotocol/sdk/experimental/tasks").CreateTaskRequestHandlerExtra} Extra */
/** @param {unknown} _ @param {Extra} extra */
async function createTask(_, { taskStore }) {
  const task = await taskStore.createTask({ ttl: 60_000, pollInterval: 100 });
  // The store refuses a result for a task that has been cancelled.
  setTimeout(() => taskStore.storeTaskResult(task.taskId, "completed", say("Fine.")).catch(() => {}), 300);
  return { task };
}

const tasks = process.env.TASKS ? await import("@modelcontextprotocol/sdk/experimental/tasks") : undefined;
const options = tasks
  ? {
      capabilities: { tasks: { list: {}, cancel: {}, requests: { tools: { call: {} } } } },
      taskStore: new tasks.InMemoryTaskStore(),
      taskMessageQueue: new tasks.InMemoryTaskMessageQueue(),
    }
  : { capabilities: { logging: {} } };

function build() {
  const server = new McpServer({ name: "minimal", version: "1.0.0" }, options);
  const annotations = { readOnlyHint: true, openWorldHint: false };
  const inputSchema = schema({ word: z.string() });
  server.registerTool("measure", { description: "Counts letters.", inputSchema, annotations }, measure);
  server.registerTool("status", { description: "Says how it is.", inputSchema: schema({}), annotations }, () =>
    say("Fine."),
  );
  server.registerPrompt("define", { description: "Asks for a meaning.", argsSchema: inputSchema }, define);
  server.registerResource("about", "book://about", { mimeType: "text/plain" }, read);
  server.registerResource("page", new ResourceTemplate("book://pages/{page}", { list: undefined }), {}, read);
  if (tasks) {
    const tool = { description: "Takes a while.", inputSchema, annotations, execution: { taskSupport: "required" } };
    server.experimental.tasks.registerToolTask("ponder", tool, { createTask });
  }
  return server;
}

if (second && port) {
  const handler = second.createMcpHandler(build);
  createServer(async (request, response) => {
    const { method } = request;
    const headers = /** @type {Record<string, string>} */ (request.headers);
    const body = method === "POST" ? Readable.toWeb(request) : undefined;
    const url = `http://127.0.0.1:${port}${request.url}`;
    const reply = await handler.fetch(new Request(url, { method, headers, body, duplex: "half" }));
    response.writeHead(reply.status, Object.fromEntries(reply.headers)).flushHeaders();
    if (reply.body) Readable.fromWeb(reply.body).pipe(response);
    else response.end();
  }).listen(port, "127.0.0.1");
} else if (second) {
  const { serveStdio } = await import("@modelcontextprotocol/server/stdio");
  serveStdio(build);
} else if (port) {
  const { StreamableHTTPServerTransport } = await import("@modelcontextprotocol/sdk/server/streamableHttp.js");
  createServer(async (request, response) => {
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    response.on("close", () => transport.close());
    await build().connect(transport);
    await transport.handleRequest(request, response);
  }).listen(port, "127.0.0.1");
} else {
  const { StdioServerTransport } = await import("@modelcontextprotocol/sdk/server/stdio.js");
  await build().connect(new StdioServerTransport());
}
