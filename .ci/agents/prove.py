"""Shows that a seeded exception is reported at its line, and that coverage agrees with c8 and coverage.py.

prove.py MCP_ASSAY FOLDER [--quick]
"""

import json
import os
import shutil
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

MOST_POINTS_APART = 5
WHEEL = "notes_mcp-1-py3-none-any.whl"
CLIENT = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "prove", "version": "1"}}
CALLS = [("count", {"mode": "a"}), ("refuse", {}), ("load", {}), ("tag", {})]
MESSAGES: list[dict[str, Any]] = [
    {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": CLIENT},
    {"jsonrpc": "2.0", "method": "notifications/initialized"},
    *(
        {"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
        for id, (name, arguments) in enumerate(CALLS, 1)
    ),
]


class Server(NamedTuple):
    command: list[str]
    # The file in which the seeded line should be shown, and the exception's type.
    file: str
    thrown: str
    # The same server under the usual coverage tool, if they are to be compared.
    measured: list[str] | None = None
    transcript: str = "calls.assay"


def node(command: list[str], file: str) -> Server:
    folder = f"c8-{Path(command[-1]).stem}"
    return Server(
        command, file, "TypeError", ["c8", "-r", "json-summary", "-o", folder, "--exclude-after-remap", *command]
    )


def python(*arguments: str) -> Server:
    measured = ["coverage", "run", f"--data-file=.coverage-{len(arguments)}", *arguments]
    return Server(["python3", *arguments], "notes.py", "KeyError", measured)


def run(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=300).stdout


def assay(*arguments: str) -> Any:
    done = subprocess.run(
        [sys.argv[1], arguments[0], "--format=json", *arguments[1:]], capture_output=True, timeout=300
    )
    assert done.returncode < 2, done.stderr.decode()
    return json.loads(done.stdout)


def build() -> None:
    esbuild = ["esbuild", "notes.ts", "--log-level=error", "--format=esm", "--platform=node"]
    run(*esbuild, "--outfile=plain.js")
    run(*esbuild, "--bundle", "--sourcemap", "--outfile=out/bundled.js")
    run(*esbuild, "--bundle", "--outfile=out/unmapped.js")
    run(*esbuild, "--bundle", "--sourcemap", "--minify", "--outfile=out/minified.js")
    lines = ["mcp-assay transcript 1", "revision 2025-11-25", ""]
    for message in MESSAGES:
        lines += [f"> {json.dumps(message)}", *([f'await {{"id":{message["id"]}}}'] if "id" in message else [])]
    lines[-1] = f'< {{"id":{len(CALLS)},"result":{{"isError":false}}}}'
    Path("calls.assay").write_text("\n".join(lines) + "\n")
    Path("confined.assay").write_text("\n".join(["mcp-assay transcript 2", "sandbox", *lines[1:]]) + "\n")


def confined() -> Server:
    """The Python server as a package of this environment, which the sandbox runs from a copy."""
    files = {
        "notes_mcp/__init__.py": Path("notes.py").read_text().replace("server.run()", "main = server.run"),
        "notes_mcp-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: notes-mcp\nVersion: 1\n"
        "Requires-Dist: mcp==2.4.1\n",
        "notes_mcp-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "notes_mcp-1.dist-info/entry_points.txt": "[console_scripts]\nnotes-mcp = notes_mcp:main\n",
    }
    with zipfile.ZipFile(WHEEL, "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
        wheel.writestr("notes_mcp-1.dist-info/RECORD", "".join(f"{name},,\n" for name in files))
    run("pip", "install", "--quiet", "--disable-pip-version-check", "--no-deps", "--force-reinstall", WHEEL)
    return Server(["notes-mcp"], "__init__.py", "KeyError", transcript="confined.assay")


def installed() -> list[Server]:
    """The same servers as packages, behind the launchers that their users run."""
    package = Path("node_modules/notes-mcp")
    package.mkdir(exist_ok=True)
    manifest = {"name": "notes-mcp", "version": "1.0.0", "type": "module", "bin": "index.js"}
    (package / "package.json").write_text(json.dumps(manifest))
    (package / "index.js").write_text("#!/usr/bin/env node\n" + Path("plain.js").read_text())
    run("npm", "rebuild", "--silent", "notes-mcp")
    uvx = ["uvx", "--quiet", "--from", f"./{WHEEL}"]
    run(*uvx, "python", "-c", "")
    return [
        Server(["npx", "--no", "notes-mcp"], "index.js", "TypeError"),
        Server([*uvx, "notes-mcp"], "__init__.py", "KeyError", transcript="confined.assay"),
    ]


def usual_share(command: list[str]) -> float:
    """The share of lines that the usual tool counts for the same calls."""
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True) as server:
        assert server.stdin and server.stdout
        for message in MESSAGES:
            print(json.dumps(message), file=server.stdin, flush=True)
            assert "id" not in message or server.stdout.readline()
        server.communicate(timeout=120)
    if command[0] == "c8":
        return float(json.loads(Path(command[4], "coverage-summary.json").read_text())["total"]["lines"]["pct"])
    return float(json.loads(run("coverage", "json", command[2], "-q", "-o", "-"))["totals"]["percent_covered"])


def prove(server: Server) -> str:
    name = " ".join(server.command)
    report = assay("replay", server.transcript, "--timeout=30s", "--", *server.command)
    [finding] = [result for result in report["results"] if result["rule"] == "tools/runtime-error"]
    location, thrown, coverage = finding["location"], finding["exception"], report["coverage"]
    line = Path(location["file"]).read_text().splitlines()[location["line"] - 1]
    assert Path(location["file"]).name == server.file and "tags" in line and "[0]" in line, (name, location)
    assert location["source"] == line, (name, location)
    assert (thrown["type"], thrown["raised_by"]) == (server.thrown, "runtime"), (name, thrown)
    assert [file["file"] for file in coverage["files"]] == [location["file"]], (name, coverage)
    share = 100 * coverage["covered"] / coverage["lines"]
    usual = usual_share(server.measured) if server.measured else None
    assert usual is None or abs(share - usual) <= MOST_POINTS_APART, (name, share, usual)
    compared = f", against {usual:.1f}%" if usual else ""
    return f"{name}: {server.thrown} at {server.file}:{location['line']}; {share:.1f}% of lines{compared}"


def compare_checks(server: Server) -> str:
    """A whole check finds the same with and without the agent."""
    seen, costs = [], []
    for flags in ([], ["--no-agent"]):
        before, began = os.times(), time.monotonic()
        report = assay("check", "--timeout=30s", *flags, "--", *server.command)
        costs.append((sum(os.times()[2:4]) - sum(before[2:4]), time.monotonic() - began))
        assert ("coverage" in report) == (not flags), (server.command, report["notes"])
        found = (it for it in report["results"] if it["outcome"] in ("warn", "fail") and "exception" not in it)
        seen.append({(it["rule"], it["revision"], it.get("subject")) for it in found})
    assert seen[0] <= seen[1], (server.command, seen[0] - seen[1])
    cpu, wall = (f"{aided / plain - 1:+.0%}" for aided, plain in zip(*costs, strict=True))
    return f"{' '.join(server.command)}: a check takes {cpu} CPU time and {wall} time with the agent"


def main() -> None:
    os.chdir(sys.argv[2])
    os.environ["FASTMCP_CHECK_FOR_UPDATES"] = "off"
    shutil.rmtree("assay-findings", ignore_errors=True)
    build()
    servers = [
        node(["node", "plain.js"], "plain.js"),
        node(["node", "out/bundled.js"], "notes.ts"),
        node(["tsx", "notes.ts"], "notes.ts"),
        python("notes.py"),
        python("notes.py", "fastmcp"),
    ]
    others = [Server(["node", "out/unmapped.js"], "unmapped.js", "TypeError")]
    others += [Server(["node", "out/minified.js"], "notes.ts", "TypeError")]
    is_quick = "--quick" in sys.argv
    with ThreadPoolExecutor(2) as pool:
        for line in pool.map(prove, [*servers, confined(), *([] if is_quick else others + installed())]):
            print(line, flush=True)
    for server in [] if is_quick else servers:
        print(compare_checks(server), flush=True)


main()
