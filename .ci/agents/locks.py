"""A server whose deeper code needs values that no schema or description gives away."""

from typing import Any

from mcp.server.mcpserver import MCPServer

server = MCPServer("locks")
hints: Any = {"readOnlyHint": True, "openWorldHint": False}
settings: dict[str, Any] = {"theme": "light"}


@server.tool(annotations=hints)
def export(mode: str, title: str = "") -> str:
    """Exports the settings."""
    if mode == "legacy":
        return str(settings["compat"])  # seeded
    return f"Exported {len(settings)} settings under a title of {len(title)} characters"


@server.tool(annotations=hints)
def convert(unit: str, scale: int, style: str) -> str:
    """Each lock is behind the one before it."""
    text = "Converted"
    if unit == "furlong":
        text += " by the old table"
        if scale == 7919:
            text += " at survey scale"
            if style == "ledger":
                text += " for the ledger"
    return text


server.run()
