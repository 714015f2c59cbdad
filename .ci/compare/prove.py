"""Tries `diff` and expectations on the official Python SDK and on published servers.

usage: prove.py MCP_ASSAY FOLDER [port|replays|pairs|itself [NAME...]]

Packages are installed under FOLDER. Each run has a scratch home and folder, and calls tools only in the sandbox.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ASSAY, WORK = sys.argv[1], Path(sys.argv[2])
TASKS = str(Path(__file__).resolve().with_name("tasks.py"))
SEEDS = 5
REPLAYS = 10
SDK_1, SDK_2, TYPESCRIPT = "mcp==1.30.0", "mcp==2.4.1", "@modelcontextprotocol/sdk@1.32.3"
FILES = f"{TYPESCRIPT} zod@4.6.7 @modelcontextprotocol/server-filesystem@"
THINKING = f"{TYPESCRIPT} @modelcontextprotocol/server-sequential-thinking@"

# The packages, and the command. A word with `=` before the program is a variable.
SERVERS = [
    (
        "@negokaz/excel-mcp-server@0.12.0",
        "../@negokaz/excel-mcp-server/dist/excel-mcp-server_linux_amd64_v1/excel-mcp-server",
    ),
    ("@leanspec/mcp-linux-x64@0.3.0", "../@leanspec/mcp-linux-x64/leanspec-mcp"),
    (f"@kazuph/mcp-taskmanager@1.1.1 {TYPESCRIPT}", "TASK_MANAGER_FILE_PATH={workspace}/tasks.json mcp-taskmanager"),
    ("mcp-memory-libsql@0.0.17 tmcp@1.20.1", "LIBSQL_URL=file:{workspace}/memory.db mcp-memory-libsql"),
    ("@coo-quack/calc-mcp@2.1.1 @modelcontextprotocol/sdk@1.30.0", "calc-mcp"),
    (f"csv-mcp-server==1.0.0 fastmcp==4.2.11 {SDK_2}", "FASTMCP_CHECK_FOR_UPDATES=off csv-editor"),
    ("kglite==0.21.2", "kglite-mcp-server --vault {workspace}"),
    (f"office-docs-mcp==0.3.0 {SDK_2}", "office-docs-mcp serve"),
    (f"mcp-server-sqlite==2025.4.25 {SDK_1}", "mcp-server-sqlite --db-path {workspace}/db.sqlite"),
]
# The release with a bug, the one without it, the command, and texts that one finding must have among its lines.
GIT = "mcp-server-git --repository {workspace}"
LATER_GIT = (
    f"mcp-server-git==2026.8.18 gitpython==3.2.1 {SDK_1}",
    f"mcp-server-git==2026.10.19 gitpython==3.2.1 {SDK_2}",
)
PAIRS = [
    (f"{FILES}2026.1.14", f"{FILES}2026.7.10", "mcp-server-filesystem {workspace}", [["edit_file", "$&"]]),
    (f"{FILES}2026.7.10", f"{FILES}2026.8.31", "mcp-server-filesystem {workspace}", [["move_file", "a refusal in"]]),
    (
        f"{THINKING}2026.7.4 zod@4.4.3",
        f"{THINKING}2026.8.31 zod@4.6.7",
        "mcp-server-sequential-thinking",
        [["nextThoughtNeeded", "required"]],
    ),
    (
        f"mcp-server-git==2025.7.1 gitpython==3.1.44 {SDK_1}",
        f"mcp-server-git==2025.9.25 gitpython==3.1.44 {SDK_1}",
        GIT,
        [["git_add", ".git/"]],
    ),
    (*LATER_GIT, GIT, [["git_log", "_timestamp", "Date: Sample"], ["git_show", "codec"]]),
]


def install(packages: str) -> Path:
    """Returns the folder that holds the programs."""
    home, is_python = WORK / packages.replace("/", "-").replace(" ", "+"), "==" in packages
    if not (home / "installed").exists():
        if is_python:
            subprocess.run([sys.executable, "-m", "venv", home], check=True)
        pip = [f"{home}/bin/pip", "install", "--quiet", "--disable-pip-version-check"]
        npm = ["npm", "install", "--silent", "--no-audit", "--ignore-scripts", "--prefix", str(home)]
        subprocess.run([*(pip if is_python else npm), *packages.split()], check=True)
        (home / "installed").touch()
    return home / ("bin" if is_python else "node_modules/.bin")


def target(packages: str, command: str) -> tuple[list[str], list[str]]:
    """The flags for the variables, and the words of the command."""
    words = command.split()
    variables = [word for word in words if "=" in word]
    program, *arguments = words[len(variables) :]
    path = Path(os.path.normpath(install(packages) / program))
    # One package ships its program without this.
    if not os.access(path, os.X_OK):
        path.chmod(0o755)
    return [f"--env={it}" for it in variables], [str(path), *arguments]


def assay(folder: str, *arguments: str) -> Any:
    Path(folder, "specs").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as home:
        command = [ASSAY, arguments[0], "--format=json", *arguments[1:]]
        ran = subprocess.run(
            command, cwd=folder, env={"HOME": home, "PATH": os.environ["PATH"]}, stdout=subprocess.PIPE
        )
    report = json.loads(ran.stdout)
    assert report["sandbox"]["active"] or arguments[0] == "replay", report["sandbox"]
    assert "incomplete" not in report, report["incomplete"]
    return report


def findings(report: Any) -> list[Any]:
    return [it for it in report["results"] if it["outcome"] in ("fail", "warn")]


def diff(old: tuple[str, str], new: tuple[str, str], seed: int = 0) -> list[Any]:
    """The findings, each with the `text` of its transcript, which must pass on `old` and fail on `new`."""
    (_, before), (flags, after) = target(*old), target(*new)
    with tempfile.TemporaryDirectory() as folder:
        found = findings(assay(folder, "diff", f"--seed={seed}", *flags, "--old", " ".join(before), "--", *after))
        saved = [it for it in found if it["transcript"]]
        for command, failures in [(before, 0), (after, len(saved))] if saved else []:
            replayed = findings(assay(folder, "replay", "assay-findings", *flags, "--", *command))
            assert len(replayed) == failures, (command, replayed)
        return [it | {"text": Path(folder, it["transcript"]).read_text() if it in saved else ""} for it in found]


def port() -> bool:
    found = diff((SDK_1, f"python {TASKS}"), (SDK_2, f"python {TASKS} ported"))
    of_calls = [it["message"] for it in found if it["rule"] != "diff/listing"]
    print("port:", *of_calls)
    return len(of_calls) == 1 and '"low"' in of_calls[0] and "create_task" in of_calls[0]


def replays() -> bool:
    server = target(SDK_2, f"python {TASKS}")[1]
    with tempfile.TemporaryDirectory() as folder:
        assay(folder, "fuzz", "--cases=200", "--save-suite=suite", "--", *server)
        failed = [
            it["message"] for _ in range(REPLAYS) for it in findings(assay(folder, "replay", "suite", "--", *server))
        ]
        noticed = findings(assay(folder, "replay", "suite", "--", *server, "ported"))
    print(f"replays: {len(failed)} failures in {REPLAYS} replays, and {len(noticed)} on a changed server", *failed)
    return not failed and bool(noticed)


def pairs() -> bool:
    shown = []
    for old, new, command, changes in PAIRS:
        if is_chosen(old):
            found = [json.dumps(it) for it in diff((old, command), (new, command))]
            for texts in changes:
                is_shown = any(all(text in it for text in texts) for it in found)
                shown.append(is_shown)
                print(f"pairs: {texts[0]} is {'shown' if is_shown else 'missed'}, among {len(found)} findings")
    return all(shown)


def itself() -> bool:
    wrong = []
    for server in [it for it in SERVERS if is_chosen(it[0])]:
        found = [it["message"] for seed in range(SEEDS) for it in diff(server, server, seed)]
        print(f"itself: {server[0].split()[0]} has {len(found)} differences on {SEEDS} seeds", *found)
        wrong += found
    return not wrong


def is_chosen(packages: str) -> bool:
    return not sys.argv[4:] or any(name in packages for name in sys.argv[4:])


parts = [it for it in (port, replays, pairs, itself) if sys.argv[3:4] in ([], [it.__name__])]
sys.exit(0 if all([part() for part in parts]) and parts else 1)
