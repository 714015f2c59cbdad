"""Checks the servers in this folder with their faults and without. `.ci/tool-bugs` runs it."""

import argparse
import json
import socket
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

# A fault may be missed on one seed in so many.
SEEDS_PER_MISS = 20


class Fault(NamedTuple):
    name: str
    server: str
    outcome: str
    rule: str
    tool: str

    def is_shown_by(self, result: dict[str, Any]) -> bool:
        return (result["outcome"], result["rule"], result.get("tool")) == (self.outcome, self.rule, self.tool)


class Server(NamedTuple):
    name: str
    command: list[str]
    faults: list[Fault]

    def run(self, folder: str, words: list[str], is_faulty: bool) -> list[dict[str, Any]]:
        """The results of one command of the harness."""
        settings = [f"BACKUP_PORT={backup.getsockname()[1]}", "BACKUP_API_KEY=made-up-7c41e9b2", "MAX_TOKENS=4096"]
        flags = [*(f"--env={it}" for it in settings), "--format=json"]
        flags += [f"--timeout={options.timeout}"] if options.timeout else []
        switches = [fault.name for fault in self.faults if is_faulty]
        command = [options.binary, *words, *flags, "--", *self.command, *switches]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode not in (0, 1):
            sys.exit(f"{self.name}: {done.stderr}")
        results: list[dict[str, Any]] = json.loads(done.stdout)["results"]
        return results

    def check(self, folder: str, seed: int, is_faulty: bool) -> list[dict[str, Any]]:
        """The findings about tools."""
        only = [f"--only={it}" for it in options.only]
        results = self.run(folder, ["check", f"--seed={seed}", *only], is_faulty)
        return [it for it in results if it["outcome"] in ("fail", "warn") and it.get("tool")]

    def prove(self) -> list[str]:
        """What went wrong."""
        problems, misses = [], Counter[Fault]()
        for seed in range(options.seeds):
            with tempfile.TemporaryDirectory() as folder:
                alarms, found = self.check(folder, seed, False), self.check(folder, seed, True)
                misses.update(fault for fault in self.faults if not any(map(fault.is_shown_by, found)))
                problems += [f"seed {seed}, healthy: {it['rule']}: {it['message']}" for it in alarms]
                if options.replay and seed == 0:
                    problems += self.replay(folder, found)
            for it in found:
                if not any(fault.is_shown_by(it) for fault in self.faults):
                    print(f"{self.name}, seed {seed}, also found: {it['rule']}: {it['message']}")
        for fault in self.faults:
            print(f"{self.name}: {fault.name} found on {options.seeds - misses[fault]} of {options.seeds} seeds")
        problems += [f"{it.name} was missed" for it, count in misses.items() if count > options.seeds // SEEDS_PER_MISS]
        return [f"{self.name}: {problem}" for problem in problems]

    def replay(self, folder: str, found: list[dict[str, Any]]) -> list[str]:
        """Each transcript has to fail while its fault is there, and pass once it is gone."""
        problems = []
        for fault in self.faults:
            for finding in filter(fault.is_shown_by, found):
                for is_faulty, expected in ((True, "fail"), (False, "pass")):
                    results = self.run(folder, ["replay", finding["transcript"]], is_faulty)
                    outcomes = {it["outcome"] for it in results if it["rule"] == fault.rule}
                    if outcomes != {expected}:
                        problems.append(f"the replay of {fault.name} gave {outcomes}, and should {expected}")
        return problems


parser = argparse.ArgumentParser(prog=".ci/tool-bugs")
parser.add_argument("binary")
parser.add_argument("work", type=Path)
parser.add_argument("--seeds", type=int, default=1)
parser.add_argument("--replay", action="store_true", help="also replay the findings of the first seed")
parser.add_argument("--server", choices=["typescript", "python"])
parser.add_argument("--timeout", help="the wait for one reply, for a busy machine")
parser.add_argument("--only", action="append", default=[], metavar="RULE", help="only this rule and its faults")
options = parser.parse_args()

lines = Path(__file__).with_name("faults.txt").read_text().splitlines()
faults = [Fault(*line.split()) for line in lines if line and not line.startswith("#")]
faults = [it for it in faults if not options.only or it.rule in options.only]
commands = {
    "typescript": ["node", str(options.work / "server.mjs")],
    "python": [str(options.work / ".venv/bin/python"), str(options.work / "server.py")],
}
servers = [
    Server(name, command, [it for it in faults if it.server in (name, "both")])
    for name, command in commands.items()
    if options.server in (None, name)
]
# The servers' backup is a port of ours on which nothing listens.
with socket.socket() as backup, ThreadPoolExecutor() as pool:
    backup.bind(("127.0.0.1", 0))
    sys.exit("\n".join(problem for problems in pool.map(Server.prove, servers) for problem in problems) or None)
