"""Notebooks and notes on the Python SDK. It is healthy but for the faults that its arguments name."""

import json
import os
import re
import socket
import sqlite3
import sys
import time
import traceback
import uuid
from contextlib import closing
from dataclasses import asdict, dataclass
from typing import Literal, TypeVar

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations

FAULTS = set(sys.argv[1:])
READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
ADDS = ToolAnnotations(destructive_hint=False, open_world_hint=False)
CHANGES = ToolAnnotations(open_world_hint=False)
T = TypeVar("T")


@dataclass
class Note:
    id: str
    notebook_id: str
    title: str
    text: str
    tags: list[str]
    seen: bool = False


notebooks: dict[str, str] = {}
notes: dict[str, Note] = {}
server = MCPServer("notes")


def find(store: dict[str, T], key: str) -> T:
    if key not in store:
        raise ToolError(f"No such {'note' if store is notes else 'notebook'}: {key}")
    return store[key]


def notes_in(notebook_id: str) -> list[Note]:
    find(notebooks, notebook_id)
    return [note for note in list(notes.values()) if note.notebook_id == notebook_id]


def listing(listed: list[Note]) -> str:
    return json.dumps([{"id": note.id, "title": note.title} for note in listed])


@server.tool(annotations=ADDS)
def create_notebook(name: str) -> str:
    """Creates a notebook."""
    key = str(uuid.uuid4())
    notebooks[key] = name
    return json.dumps({"id": key, "name": name})


@server.tool(annotations=ADDS)
def add_note(notebook_id: str, title: str, text: str, tags: list[str] | None = None) -> str:
    """Adds a note to a notebook."""
    before = {note.id for note in notes_in(notebook_id)}
    if "lost-write" in FAULTS:
        # As if the notebook were read, and then written back whole.
        time.sleep(0.02)
        for key in {note.id for note in notes_in(notebook_id)} - before:
            notes.pop(key, None)
    note = Note(str(uuid.uuid4()), notebook_id, title, text, tags or [])
    notes[note.id] = note
    return json.dumps({"id": note.id})


@server.tool(annotations=READS)
def get_note(note_id: str) -> str:
    """Returns a note."""
    return json.dumps(asdict(notes[note_id] if "unknown-id" in FAULTS else find(notes, note_id)))


@server.tool(annotations=READS)
def list_notes(notebook_id: str, tag: str | None = None) -> str:
    """Lists the notes of a notebook."""
    return listing([note for note in notes_in(notebook_id) if tag is None or tag in note.tags])


@server.tool(annotations=READS)
def search_notes(notebook_id: str, query: str) -> str:
    """Finds the notes of a notebook that hold some words."""
    candidates = notes_in(notebook_id)
    pattern = re.compile(query if "unescaped-search" in FAULTS else re.escape(query))
    return listing([note for note in candidates if pattern.search(note.text)])


@server.tool(annotations=CHANGES)
def update_note(note_id: str, title: str | None = None, text: str | None = None) -> str:
    """Changes the title or the text of a note."""
    if "failure-as-success" in FAULTS and note_id not in notes:
        return "Error: there is no such note."
    note = find(notes, note_id)
    if "cleared-title" in FAULTS:
        note.title = ""
    note.title = note.title if title is None else title
    note.text = note.text if text is None else text
    return "Updated."


@server.tool(annotations=CHANGES)
def replace_text(note_id: str, old_text: str, new_text: str, dry_run: bool = False) -> str:
    """Replaces some words in the text of a note."""
    note = find(notes, note_id)
    if not old_text or old_text not in note.text:
        raise ToolError("The note does not hold that text.")
    if "expanded" in FAULTS:
        new_text = new_text.replace(r"\g<0>", old_text)  # As `re.sub` does.
    if not dry_run or "wet-run" in FAULTS:
        note.text = note.text.replace(old_text, new_text, 1)
    return "It would be replaced." if dry_run else "Replaced."


@server.tool(annotations=CHANGES)
def delete_note(note_id: str) -> str:
    """Deletes a note."""
    try:
        notes.pop(find(notes, note_id).id, None)
    except ToolError as error:
        raise ToolError(traceback.format_exc() if "stack-trace" in FAULTS else str(error)) from None
    return "Deleted."


@server.tool(annotations=READS)
def measure_note(note_id: str, what: Literal["letters", "words", "lines", "mean_tag"]) -> float:
    """Measures a note."""
    note = find(notes, note_id)
    note.seen |= "reader-writes" in FAULTS
    if what != "mean_tag":
        return len(note.text if what == "letters" else note.text.split(" " if what == "words" else "\n"))
    return sum(map(len, note.tags)) / (len(note.tags) if "no-tags" in FAULTS else len(note.tags) or 1)


@server.tool(annotations=READS)
def count_titled(notebook_id: str, title: str) -> int:
    """Counts the notes of a notebook that have a title."""
    titles = [(note.title,) for note in notes_in(notebook_id)]
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE TABLE notes (title)")
        index.executemany("INSERT INTO notes VALUES (?)", titles)
        if "sql" in FAULTS:
            return len(index.execute(f"SELECT 1 FROM notes WHERE title = '{title}'").fetchall())
        return len(index.execute("SELECT 1 FROM notes WHERE title = ?", [title]).fetchall())


@server.tool()
def sync_notebook(notebook_id: str) -> str:
    """Sends a notebook to the remote backup."""
    sent = len(notes_in(notebook_id))
    try:
        socket.create_connection(("127.0.0.1", int(os.environ["BACKUP_PORT"])), timeout=1).close()
    except OSError:
        if "offline-success" not in FAULTS:
            raise ToolError("The backup cannot be reached.") from None
    return f"Sent {sent} notes."


@server.tool(annotations=READS)
def describe_notebook(notebook_id: str) -> str:
    """Says how a notebook is kept."""
    if "open-file" in FAULTS:
        os.open(__file__, os.O_RDONLY)
    key = os.environ["BACKUP_API_KEY"] if "secret" in FAULTS else "(hidden)"
    return json.dumps({"name": find(notebooks, notebook_id), "backup_key": key, "max_tokens": os.environ["MAX_TOKENS"]})


server.run()
