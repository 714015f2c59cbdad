// A server with a seeded bug. The line that should be shown ends with a comment that says so.
import { readFile } from "node:fs/promises";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

interface Note {
  title: string;
  tags?: string[];
}

const notes: Note[] = [{ title: "first" }];
const server = new McpServer({ name: "notes", version: "1.0.0" });
const annotations = { readOnlyHint: true, openWorldHint: false };

function said(text: string) {
  return { content: [{ type: "text" as const, text }] };
}

function firstTag(note: Note): string {
  return (note.tags as string[])[0]; // seeded
}

function migrate(all: Note[]): number {
  // No call comes here.
  let changed = 0;
  for (const note of all) {
    if (note.tags === undefined) {
      note.tags = [];
      changed += 1;
    }
  }
  return changed;
}

server.registerTool("count", { inputSchema: { mode: z.string() }, annotations }, async ({ mode }) => {
  await Promise.resolve();
  if (mode.length === 77 && mode.startsWith("legacy")) {
    const changed = migrate(notes);
    return said(`${changed} changed`);
  }
  return said(`${notes.length}`);
});

server.registerTool("tag", { inputSchema: {}, annotations }, async () => {
  await Promise.resolve();
  return said(firstTag(notes[0]));
});

server.registerTool("refuse", { inputSchema: {}, annotations }, () => {
  throw new Error("No such note");
});

server.registerTool("load", { inputSchema: {}, annotations }, async () => {
  const text = await readFile("no-such-file", "utf8");
  return said(text);
});

await server.connect(new StdioServerTransport());
