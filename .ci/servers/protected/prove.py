"""Checks the servers in this folder, whole and with one check of tokens skipped. `.ci/token-checks` runs it."""

import json
import subprocess
import sys
import tempfile
from typing import Any

binary, work = sys.argv[1:]
SERVERS = {
    "TypeScript": ["node", f"{work}/protected.mjs"],
    "Python": [f"{work}/.venv/bin/python", f"{work}/protected.py"],
}
# Under introspection, it is the issuer that checks the expiry.
FAULTS = {
    "jwt": {"audience": "fail", "expiry": "fail", "scope": "warn"},
    "introspection": {"audience": "fail"},
}
CHECK = ["check", "--only=auth/*"]
MUST_PASS = {"auth/session-owner", *(f"auth/token-{it}" for it in "signature expiry audience issuer scope".split())}


def run(folder: str, words: list[str], server: list[str]) -> list[dict[str, Any]]:
    flags = ["--url=http://127.0.0.1:{port}/mcp", "--timeout=20s", "--format=json"]
    done = subprocess.run([binary, *words, *flags, "--", *server], cwd=folder, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        sys.exit(f"{server}: {done.stderr}")
    report = json.loads(done.stdout)
    if sys.platform == "linux" and not report["sandbox"]["active"]:
        sys.exit(f"{server}: {report['sandbox']}")
    results: list[dict[str, Any]] = report["results"]
    return results


def expect(what: str, seen: object, wanted: object) -> None:
    print(f"{what}: {seen}", flush=True)
    if seen != wanted:
        sys.exit(f"expected {wanted}")


def findings(results: list[dict[str, Any]]) -> dict[str, str]:
    return {it["rule"]: it["outcome"] for it in results if it["outcome"] in ("fail", "warn")}


def prove(name: str, way: str, folder: str) -> None:
    fixed = [*SERVERS[name], "{port}", "{issuer}", way]
    results = run(folder, CHECK, fixed)
    unproven = MUST_PASS - {it["rule"] for it in results if it["outcome"] == "pass"}
    expect(f"{name}, {way}, findings and rules without a pass", (findings(results), unproven), ({}, set()))
    for skipped, outcome in FAULTS[way].items():
        rule, faulty = f"auth/token-{skipped}", [*fixed, skipped]
        results = run(folder, CHECK, faulty)
        found = findings(results)
        # A server that needs no scope has none to name in its challenge.
        if skipped == "scope":
            found.pop("auth/challenge-scope", None)
        expect(f"{name}, {way}, without {skipped}", found, {rule: outcome})
        replay = ["replay", next(it["transcript"] for it in results if it["rule"] == rule)]
        outcomes = [run(folder, replay, server)[0]["outcome"] for server in (faulty, fixed)]
        expect("  replayed there and on the fixed twin", outcomes, ["fail", "pass"])


for name in SERVERS:
    for way in FAULTS:
        with tempfile.TemporaryDirectory() as folder:
            prove(name, way, folder)
