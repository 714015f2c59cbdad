"""Signs in at oidc-provider as a user and as CI would, and keeps testing with tokens of five seconds."""

import json
import os
import re
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.request import urlopen

from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from playwright.sync_api import Page, sync_playwright

assay, work, chromium = sys.argv[1:]
LIFETIME = 5
said: list[str] = []


@contextmanager
def serving(program: str, file: str, *arguments: str) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with open(f"{work}/{file}.log", "w") as log:
        server = subprocess.Popen([program, f"{work}/{file}", str(port), *arguments], stdout=log, stderr=log)
    try:
        while True:
            assert server.poll() is None, Path(log.name).read_text()
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()


def run(line: str, *statuses: int) -> str:
    ran = subprocess.run([assay, *shlex.split(line)], capture_output=True, text=True, timeout=600)
    said.append(ran.stdout + ran.stderr)
    assert ran.returncode in (statuses or [0]), f"mcp-assay {line}: exit {ran.returncode}\n{said[-1]}"
    return said[-1]


def login(page: Page, user: str, flags: str, status: int = 0) -> str:
    words = [assay, "login", "--no-browser", "--timeout", "1m", *shlex.split(flags)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        assert process.stdout
        for line in process.stdout:
            if line.startswith("  http"):
                page.goto(line.strip())
                # The provider skips the pages that it does not need, and adds one to change the user.
                while page.wait_for_selector("button:visible, pre") and "/callback" not in page.url:
                    if page.locator("[name=login]").count():
                        page.fill("[name=login]", user)
                        page.fill("[name=password]", "any")
                    with page.expect_navigation():
                        page.click("button:visible")
                assert "return to mcp-assay" in page.inner_text("body")
                break
            said.append(line)
        said.append(process.stdout.read())
    assert process.returncode == status, "".join(said[-3:])
    return said[-1]


def record(issuer: str) -> Any:
    with urlopen(f"{issuer}/record") as response:
        return json.load(response)


def fuzz(issuer: str, flags: str, grant: str) -> None:
    before, began = len(record(issuer)), time.monotonic()
    report = run(f"fuzz --time 30s --timeout 20s --format json {flags}", 0, 1)
    grants = [entry["grant"] for entry in record(issuer)[before:]]
    assert time.monotonic() - began >= 30 and "status 401" not in report, report
    assert set(grants) == {grant} and len(grants) >= 30 // LIFETIME, grants
    print(f"fuzz ran for {time.monotonic() - began:.0f} s on {len(grants)} tokens by {grant}")


def as_person(page: Page, issuer: str, url: str, has_scoped_tool: bool) -> None:
    whoami = f"inspect --call whoami --url {url}"
    assert "mcp-assay login" in run(whoami, 2)
    assert "Signed in" in login(page, "ann", f"--url {url}")
    assert '"ann"' in run(whoami)

    # A refresh token that is used twice ends the sign-in.
    time.sleep(LIFETIME)
    together = [subprocess.Popen([assay, *whoami.split()], stdout=subprocess.DEVNULL) for _ in range(4)]
    assert [process.wait() for process in together] == [0] * 4
    fuzz(issuer, f"--url {url}", "refresh_token")

    if has_scoped_tool:
        advice = re.search(r"--scope '.*'", run(f"inspect --call drafts --url {url}", 2))
        assert advice, said[-1]
        login(page, "ann", f"--url {url} {advice[0]}")
        run(f"inspect --call drafts --url {url}")

    assert "same person" in login(page, "ann", f"--url {url} --second", 2)
    login(page, "bob", f"--url {url} --second --client-id desk --client-secret-env SHARED_SECRET")
    results = json.loads(run(f"check --only 'auth/*' --timeout 20s --format json --url {url}"))["results"]
    passed = {result["rule"] for result in results if result["outcome"] == "pass"}
    assert "auth/metadata" in passed and (has_scoped_tool or "auth/session-owner" in passed), results

    assert "both users" in run(f"logout --url {url}")
    assert "mcp-assay login" in run(whoami, 2)


def as_machine(issuer: str, url: str) -> None:
    shared = f"--url {url} --client-id shared --client-secret-env"
    assert '"shared"' in run(f"inspect --call whoami {shared} SHARED_SECRET")
    assert "invalid_client" in run(f"check {shared} WRONG_SECRET", 2)
    for client in ["p256", "rsa"]:
        flags = f"--url {url} --client-id {client} --client-key-env {client.upper()}_KEY --auth-server {issuer}"
        assert f'"{client}"' in run(f"inspect --call whoami {flags}")
    fuzz(issuer, f"{shared} SHARED_SECRET", "client_credentials")


def pem(key: ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey) -> str:
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()


with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
    os.chdir(scratch)
    os.environ.update(XDG_STATE_HOME=f"{scratch}/state", SHARED_SECRET=os.urandom(16).hex(), WRONG_SECRET="not-it-0001")
    os.environ.update(P256_KEY=pem(ec.generate_private_key(ec.SECP256R1())))
    os.environ.update(RSA_KEY=pem(rsa.generate_private_key(65537, 2048)))
    # The provider's pages ask for a font on the internet.
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    browser = playwright.chromium.launch(executable_path=chromium, args=[offline])
    with serving("node", "provider.mjs") as issuer:
        for program, file in [("node", "server.mjs"), (sys.executable, "server.py")]:
            print(f"== {file}", flush=True)
            with serving(program, file, issuer) as origin:
                as_person(browser.new_page(), issuer, f"{origin}/mcp", has_scoped_tool=program == "node")
                as_machine(issuer, f"{origin}/mcp")
        tokens = [value for entry in record(issuer) for name, value in entry["body"].items() if name.endswith("_token")]
    written = "".join(said + [path.read_text() for path in Path(scratch).glob("assay-findings/**/*.assay")])
    assert not [token for token in [*tokens, os.environ["SHARED_SECRET"]] if token[-20:] in written]
    print(f"none of {len(tokens)} tokens is in a report or a transcript")
