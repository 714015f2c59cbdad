"""A task list on the Python SDK 1 or 2, with random ids and times. With `ported`, one default is another."""

import importlib
import importlib.metadata
import os
import random
import sys
import time
import uuid
from datetime import date, datetime, timezone
from typing import Any, Literal

IS_FIRST = importlib.metadata.version("mcp").startswith("1.")
MODULE, CLASS = ("mcp.server.fastmcp", "FastMCP") if IS_FIRST else ("mcp.server.mcpserver", "MCPServer")
PRIORITY: Any = "low" if "ported" in sys.argv else "normal"

server = getattr(importlib.import_module(MODULE), CLASS)("tasks")
tasks: dict[str, dict[str, Any]] = {}


def find(task_id: str) -> dict[str, Any]:
    if task_id not in tasks:
        raise ValueError(f"There is no task {task_id}.")
    return tasks[task_id]


@server.tool()
def create_task(title: str, priority: Literal["low", "normal", "high"] = PRIORITY) -> dict[str, Any]:
    """Add a task."""
    now = datetime.now(timezone.utc).isoformat(timespec="seconds")
    task = {"id": str(uuid.uuid4()), "title": title, "priority": priority, "created": now, "done": False}
    tasks[str(task["id"])] = task
    return task


@server.tool()
def get_task(task_id: str) -> dict[str, Any]:
    """Show one task."""
    return find(task_id)


@server.tool()
def list_tasks() -> list[dict[str, Any]]:
    """List the tasks by id."""
    return [tasks[key] for key in sorted(tasks)]


@server.tool()
def search_tasks(query: str) -> str:
    """Find the tasks whose titles hold the query."""
    began = time.monotonic()
    lines = [f"- {task['title']} ({key[:8]})" for key, task in tasks.items() if query in task["title"]]
    return "\n".join([f"{len(lines)} found in {(time.monotonic() - began) * 1000:.0f} ms", *lines])


@server.tool()
def complete_task(task_id: str) -> str:
    """Mark a task as done."""
    find(task_id)["done"] = True
    return f"Done on {date.today()}, receipt {random.getrandbits(24):06x}."


@server.tool()
def get_status() -> dict[str, Any]:
    """Say how the server is doing."""
    return {"pid": os.getpid(), "folder": os.getcwd(), "now": int(time.time()), "features": list({"ids", "search"})}


server.run()
