"""A server with a seeded bug. The line that should be shown ends with a comment that says so."""

import asyncio
import json
import sys
from typing import Any

if sys.argv[1:] == ["fastmcp"]:
    from fastmcp import FastMCP as Server
else:
    from mcp.server.mcpserver import MCPServer as Server

notes: list[dict[str, Any]] = [{"title": "first"}]
server = Server("notes")
hints: Any = {"readOnlyHint": True, "openWorldHint": False}


def first_tag(note: dict[str, Any]) -> str:
    return str(note["tags"][0])  # seeded


def migrate() -> int:
    """No call comes here."""
    changed = 0
    for note in notes:
        if "tags" not in note:
            note["tags"] = []
            changed += 1
    return changed


@server.tool(annotations=hints)
def count(mode: str) -> str:
    if len(mode) == 77 and mode.startswith("legacy"):
        changed = migrate()
        return f"{changed} changed"
    return str(
        len(notes),
    )


@server.tool(annotations=hints)
async def tag() -> str:
    await asyncio.sleep(0)
    return first_tag(notes[0])


@server.tool(annotations=hints)
def refuse() -> str:
    raise ValueError("No such note")


@server.tool(annotations=hints)
def load() -> str:
    return str(json.loads("{"))


server.run()
