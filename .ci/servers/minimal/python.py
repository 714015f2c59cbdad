"""The least that an author writes on FastMCP or the Python SDK, version 1 or 2.

With a port, it serves HTTP. With TASKS set, FastMCP 2 has a tool that runs as a task.
"""

import asyncio
import os
import sys
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

address: dict[str, Any] = {"host": "127.0.0.1", "port": int(sys.argv[1])} if sys.argv[1:] else {}
if find_spec("fastmcp"):
    server = import_module("fastmcp").FastMCP("minimal")
    options = {"show_banner": False, **address}
elif version("mcp").startswith("1."):
    server = import_module("mcp.server.fastmcp").FastMCP("minimal", **address)
    options = {}
else:
    server = import_module("mcp.server.mcpserver").MCPServer("minimal")
    options = address
HARMLESS = import_module("mcp.types").ToolAnnotations.model_validate({"readOnlyHint": True, "openWorldHint": False})


@server.tool(annotations=HARMLESS)
def measure(word: str) -> str:
    """Counts letters."""
    return str(len(word))


@server.tool(annotations=HARMLESS)
def status() -> str:
    """Says how it is."""
    return "Fine."


@server.prompt()
def define(word: str) -> str:
    """Asks for a meaning."""
    return f"Define {word}."


@server.resource("book://about")
def about() -> str:
    return "A page."


@server.resource("book://pages/{page}")
def page(page: str) -> str:
    return "A page."


async def ponder(word: str) -> str:
    """Takes a while."""
    await asyncio.sleep(0.3)
    return "Fine."


if "TASKS" in os.environ:
    server.tool(annotations=HARMLESS, task=True)(ponder)

server.run(transport="streamable-http" if address else "stdio", **options)
