// Notebooks and notes on the TypeScript SDK. It is healthy but for the faults that its arguments name.
import { execFileSync, execSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { openSync } from "node:fs";
import { connect } from "node:net";
import { setTimeout } from "node:timers/promises";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

/** @typedef {{id: string, name: string}} Notebook */
/** @typedef {{id: string, notebookId: string, title: string, text: string, tags: string[], seen?: boolean}} Note */
/** @typedef {import("@modelcontextprotocol/sdk/types.js").CallToolResult} Result */

const faults = new Set(process.argv.slice(2));
/** @type {Map<string, Notebook>} */
const notebooks = new Map();
/** @type {Map<string, Note>} */
const notes = new Map();

const READS = { readOnlyHint: true, openWorldHint: false };
const ADDS = { destructiveHint: false, openWorldHint: false };
const CHANGES = { openWorldHint: false };
const notebookId = z.string().describe("The id of a notebook.");
const noteId = z.string().describe("The id of a note.");

/** @param {unknown} value @returns {Result} */
const say = (value) => ({ content: [{ type: "text", text: typeof value === "string" ? value : JSON.stringify(value) }] });

/** @template T @param {Map<string, T>} store @param {string} id */
function find(store, id) {
  const found = store.get(id);
  if (!found) throw new Error(`No such ${store === notes ? "note" : "notebook"}: ${id}`);
  return found;
}

/** @param {string} id */
function notesIn(id) {
  find(notebooks, id);
  return [...notes.values()].filter((note) => note.notebookId === id);
}

const server = new McpServer({ name: "notes", version: "1.0.0" });

server.registerTool(
  "create_notebook",
  { description: "Creates a notebook.", inputSchema: { name: z.string() }, annotations: ADDS },
  ({ name }) => {
    const notebook = { id: randomUUID(), name };
    notebooks.set(notebook.id, notebook);
    return say(notebook);
  },
);

server.registerTool(
  "add_note",
  {
    description: "Adds a note to a notebook.",
    inputSchema: { notebookId, title: z.string(), text: z.string(), tags: z.array(z.string()).optional() },
    annotations: ADDS,
  },
  async ({ notebookId, title, text, tags = [] }) => {
    const before = notesIn(notebookId);
    if (faults.has("lost-write")) {
      // As if the notebook were read, and then written back whole.
      await setTimeout(2);
      for (const other of notesIn(notebookId)) if (!before.includes(other)) notes.delete(other.id);
    }
    const note = { id: randomUUID(), notebookId, title, text, tags };
    notes.set(note.id, note);
    return say({ id: note.id });
  },
);

server.registerTool(
  "get_note",
  { description: "Returns a note.", inputSchema: { noteId }, annotations: READS },
  ({ noteId }) => {
    const note = faults.has("unknown-id") ? /** @type {Note} */ (notes.get(noteId)) : find(notes, noteId);
    return say({ id: note.id, title: note.title, text: note.text, tags: note.tags, seen: note.seen ?? false });
  },
);

server.registerTool(
  "list_notes",
  {
    description: "Lists the notes of a notebook.",
    inputSchema: { notebookId, tag: z.string().optional() },
    annotations: READS,
  },
  ({ notebookId, tag }) => {
    const listed = notesIn(notebookId).filter((note) => tag === undefined || note.tags.includes(tag));
    return say(listed.map(({ id, title }) => ({ id, title })));
  },
);

server.registerTool(
  "search_notes",
  {
    description: "Finds the notes of a notebook that hold some words.",
    inputSchema: { notebookId, query: z.string() },
    annotations: READS,
  },
  ({ notebookId, query }) => {
    const all = notesIn(notebookId);
    const pattern = faults.has("unescaped-search") ? new RegExp(query) : undefined;
    const found = all.filter(({ text }) => pattern?.test(text) ?? text.includes(query));
    return say(found.map(({ id, title }) => ({ id, title })));
  },
);

server.registerTool(
  "update_note",
  {
    description: "Changes the title or the text of a note.",
    inputSchema: { noteId, title: z.string().optional(), text: z.string().optional() },
    annotations: CHANGES,
  },
  ({ noteId, title, text }) => {
    if (faults.has("failure-as-success") && !notes.has(noteId)) return say("Error: there is no such note.");
    const note = find(notes, noteId);
    note.title = title ?? (faults.has("cleared-title") ? "" : note.title);
    note.text = text ?? note.text;
    return say("Updated.");
  },
);

server.registerTool(
  "replace_text",
  {
    description: "Replaces some words in the text of a note.",
    inputSchema: { noteId, oldText: z.string().min(1), newText: z.string(), dryRun: z.boolean().optional() },
    annotations: CHANGES,
  },
  ({ noteId, oldText, newText, dryRun }) => {
    const note = find(notes, noteId);
    if (!note.text.includes(oldText)) throw new Error("The note does not hold that text.");
    const edited = faults.has("expanded") ? note.text.replace(oldText, newText) : note.text.replace(oldText, () => newText);
    if (!dryRun || faults.has("wet-run")) note.text = edited;
    return say(dryRun ? "It would be replaced." : "Replaced.");
  },
);

server.registerTool(
  "delete_note",
  { description: "Deletes a note.", inputSchema: { noteId }, annotations: CHANGES },
  ({ noteId }) => {
    if (faults.has("stack-trace") && !notes.has(noteId)) {
      return { ...say(new Error("No such note").stack), isError: true };
    }
    notes.delete(find(notes, noteId).id);
    return say("Deleted.");
  },
);

server.registerTool(
  "measure_note",
  {
    description: "Measures a note.",
    inputSchema: { noteId, what: z.enum(["letters", "words", "lines", "longest_tag"]) },
    annotations: READS,
  },
  ({ noteId, what }) => {
    const { text, tags } = find(notes, noteId);
    if (faults.has("reader-writes")) find(notes, noteId).seen = true;
    if (what !== "longest_tag") return say(text.split({ letters: "", words: " ", lines: "\n" }[what]).length);
    const lengths = tags.map((tag) => tag.length);
    return say(faults.has("no-tags") ? lengths.reduce((a, b) => Math.max(a, b)) : Math.max(0, ...lengths));
  },
);

server.registerTool(
  "print_note",
  {
    description: "Lays a note out under a heading.",
    inputSchema: { noteId, heading: z.string().regex(/^[^\0]*$/).max(1000), footer: z.string().optional() },
    annotations: READS,
  },
  ({ noteId, heading, footer }) => {
    const { title } = find(notes, noteId);
    const top = faults.has("shell") ? execSync(`printf %s '${heading}'`) : execFileSync("printf", ["%s", heading]);
    return say(`${top}\n${title}\nFooter: ${faults.has("undefined") ? footer : (footer ?? "none")}`);
  },
);

server.registerTool(
  "sync_notebook",
  { description: "Sends a notebook to the remote backup.", inputSchema: { notebookId } },
  async ({ notebookId }) => {
    const sent = notesIn(notebookId).length;
    const isUp = await new Promise((resolve) => {
      const socket = connect(Number(process.env.BACKUP_PORT), "127.0.0.1", () => socket.end(() => resolve(true)));
      socket.on("error", () => resolve(false));
    });
    if (isUp || faults.has("offline-success")) return say(`Sent ${sent} notes.`);
    throw new Error("The backup cannot be reached.");
  },
);

server.registerTool(
  "describe_notebook",
  { description: "Says how a notebook is kept.", inputSchema: { notebookId }, annotations: READS },
  ({ notebookId }) => {
    if (faults.has("open-file")) openSync(import.meta.filename, "r");
    const key = faults.has("secret") ? process.env.BACKUP_API_KEY : "(hidden)";
    return say({ name: find(notebooks, notebookId).name, backupKey: key, maxTokens: process.env.MAX_TOKENS });
  },
);

await server.connect(new StdioServerTransport());
