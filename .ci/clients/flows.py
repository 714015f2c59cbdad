"""Takes the official Python client through the three confirmation tools.

Usage: python flows.py SERVER_PROGRAM URL
"""

import asyncio
import sys
import uuid
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult

WORKSPACE = Path.cwd().resolve()
ANSWERS = {
    "setupChoice": "create",
    "targetPath": "chosen.env",
    "destination_account_id": "org-b",
    "acknowledged": True,
}


async def run_flows(server, mode, revision):
    action = "accept"

    async def answer(_context, params):
        [field] = params.requested_schema["required"]
        content = {field: ANSWERS[field]} if action == "accept" else None
        return ElicitResult(action=action, content=content)

    async with Client(server, mode=mode, elicitation_callback=answer) as client:

        async def call(name, **arguments):
            return (await client.call_tool(name, arguments)).structured_content

        assert client.protocol_version == revision, client.protocol_version
        assert len((await client.list_tools()).tools) == 3

        result = await call("choose_openai_api_key_setup")
        assert result == {"status": "selected", "choice": "create"}, result

        place = {"workspacePath": str(WORKSPACE), "targetPath": ".env"}
        result = await call("confirm_openai_api_key_local_destination", **place)
        assert result["targetPath"] == str(WORKSPACE / "chosen.env"), result

        destinations = [
            {"destination_type": "api_org", "destination_account_id": id, "display_name": id}
            for id in ["org-a", "org-b"]
        ]
        result = await call("confirm_api_credit_promo_org", destinations=destinations)
        assert result["link_arguments"]["destination_account_id"] == "org-b", result
        assert uuid.UUID(result["link_arguments"]["operation_id"]).version == 4, result

        action = "decline"
        result = await call("confirm_api_credit_promo_org", destinations=destinations)
        assert result == {"status": "not_approved"}, result


async def main(command, url):
    for name, server in [("stdio", StdioServerParameters(command=command)), ("http", url)]:
        for mode, revision in [("legacy", "2025-11-25"), ("auto", "2026-07-28")]:
            await run_flows(server, mode, revision)
            print("ok", name, revision)


asyncio.run(main(*sys.argv[1:]))
