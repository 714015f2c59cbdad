"""Shows that an installed mcp-assay finds a bug in each server of the current folder. `.ci/install` runs it.

installed.py MCP_ASSAY…
"""

import json
import socket
import subprocess
import sys
from pathlib import Path

FAULT, TOOL, RULE = "unknown-id", "get_note", "tools/runtime-error"


def prove(runtime: str, file: str, port: int) -> str:
    flags = ["--format=json", f"--only={RULE}", "--timeout=20s", f"--env=BACKUP_PORT={port}"]
    command = [*sys.argv[1:], "check", *flags, "--", runtime, file, FAULT]
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=600)
    assert done.returncode == 1, (file, done.returncode, done.stderr)
    report = json.loads(done.stdout)
    assert report["sandbox"]["active"], (file, report["sandbox"])
    finding = next(it for it in report["results"] if it["outcome"] == "fail" and it.get("tool") == TOOL)
    # The SDK catches the exception, so only the agent can know its line.
    place = finding["location"]
    assert (finding["rule"], place["file"]) == (RULE, file), finding
    assert place["source"] == Path(file).read_text().splitlines()[place["line"] - 1], place
    assert report["coverage"]["covered"] > 0, report["coverage"]
    return f"{finding['exception']['type']} at {file}:{place['line']}, in the sandbox"


# The servers' backup is a port of ours on which nothing listens.
with socket.socket() as backup:
    backup.bind(("127.0.0.1", 0))
    for runtime, file in (("node", "server.mjs"), (".venv/bin/python", "server.py")):
        print(prove(runtime, file, backup.getsockname()[1]), flush=True)
