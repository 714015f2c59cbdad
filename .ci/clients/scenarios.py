"""Runs the official suite's authorization scenarios for clients, in each revision that has them.

With a URL after the program, it is the suite's client: it types what a user would, and follows the links.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.request import urlopen

NOT_APPLICABLE = {
    "auth/dpop": "an extension for tokens that are bound to a key",
    "auth/dpop-nonce": "an extension for tokens that are bound to a key",
    "auth/enterprise-managed-authorization": "an extension that needs a company's identity provider",
    "auth/wif-jwt-bearer": "an extension for a workload's own JWT, which --token-command can exchange",
}
DOCUMENT = "https://conformance-test.local/client-metadata.json"
MOST_LOGINS = 3


def login(assay: str, flags: list[str]) -> bool:
    words = [assay, "login", "--no-browser", "--client-metadata", DOCUMENT, *flags]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        for line in process.stderr or []:
            print(line, end="", file=sys.stderr)
            if line.startswith("  http"):
                urlopen(line.strip()).close()
    return process.returncode == 0


def act_as_user(assay: str, url: str) -> bool:
    context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    flags = ["--url", url]
    for member, flag in [("client_id", "--client-id"), ("issuer", "--auth-server")]:
        flags += [flag, context[member]] if member in context else []
    for member, flag in [("client_secret", "--client-secret-env"), ("private_key_pem", "--client-key-env")]:
        os.environ[member.upper()] = context.get(member, "")
        flags += [flag, member.upper()] if member in context else []
    call = [assay, "inspect", "--call", "test-tool", "--revision", os.environ["MCP_CONFORMANCE_PROTOCOL_VERSION"]]
    if "client-credentials" in os.environ["MCP_CONFORMANCE_SCENARIO"]:
        return subprocess.run(call + flags).returncode == 0
    scope: list[str] = []
    for _ in range(MOST_LOGINS):
        if not login(assay, flags + scope):
            break
        ran = subprocess.run([*call, "--url", url], stderr=subprocess.PIPE, text=True)
        print(ran.stderr, file=sys.stderr)
        if "`mcp-assay login` again" not in ran.stderr:
            return ran.returncode == 0
        scope = shlex.split("".join(re.findall(r"--scope .*", ran.stderr)))
    return False


def passes(assay: str, scenario: str, revision: str) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        client = ["--command", shlex.join([sys.executable, "-B", __file__, assay]), "--timeout", "120000"]
        choice = ["--scenario", scenario, *([] if revision == "extension" else ["--spec-version", revision])]
        words, variables = ["conformance", "client", *client, *choice, "-o", scratch], {"XDG_STATE_HOME": scratch}
        ran = subprocess.run(words, capture_output=True, text=True, env=os.environ | variables)
        checks = [check for path in Path(scratch).rglob("checks.json") for check in json.loads(path.read_text())]
    statuses = {check["status"] for check in checks}
    is_clean = ran.returncode == 0 and "SUCCESS" in statuses and not statuses & {"FAILURE", "WARNING"}
    print("pass" if is_clean else f"{ran.stdout}{ran.stderr}FAIL", scenario, revision, flush=True)
    return is_clean


def run_all(assay: str) -> bool:
    listed = subprocess.check_output(["conformance", "list"], text=True)
    outcomes = []
    for scenario, revisions in re.findall(r"- (auth/\S+) \[(.*)\]", listed):
        if scenario in NOT_APPLICABLE:
            print(f"skip {scenario}: {NOT_APPLICABLE[scenario]}")
        else:
            outcomes += [passes(assay, scenario, revision) for revision in revisions.split(",")]
    print(f"{sum(outcomes)} of {len(outcomes)} runs passed")
    return bool(outcomes) and all(outcomes)


if __name__ == "__main__":
    sys.exit(not (act_as_user(*sys.argv[1:]) if sys.argv[2:] else run_all(sys.argv[1])))
