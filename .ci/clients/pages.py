"""Checks that a report's page fits the window, shows a server's markup as text, and opens a linked finding.

usage: pages.py MCP_ASSAY CHROMIUM
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

MARKUP = "</title></pre><script>alert(1)</script><img src=x onerror=alert(2)>"
RENAMED = f"\"$0\" reference-server | sed -u 's|mcp-assay-server|{MARKUP}|'"
# Each is a command, its server, and what the page must show. `bench` keeps only a name's letters.
RUNS = [
    (["check", "--only", "stdio/*"], f"echo '{MARKUP}'; {RENAMED}", MARKUP),
    (["bench", "--time", "200ms"], RENAMED, "script-alert"),
]


def look(browser: Browser, file: Path, shown: str, width: int) -> None:
    page = browser.new_page(viewport={"width": width, "height": 900})
    requested: list[str] = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(file.as_uri())
    where = f"{file.name} at {width} px"
    assert requested == [file.as_uri()], f"{where} requested {requested}"
    assert page.locator("script, img").count() == 0, f"{where} has the server's elements"
    assert shown in page.inner_text("body"), f"{where} does not show the server's text"
    assert page.evaluate("document.documentElement.scrollWidth") <= width, f"{where} overflows"
    for link in page.locator("a[href^='#']:visible").all():
        page.evaluate("document.querySelectorAll('.finding').forEach(card => card.open = false)")
        link.click()
        assert page.locator(".finding[open]:has(:target)").count() == 1, f"{where} has a link that opens no finding"
        page.evaluate("location.hash = ''")
    print(f"{where}: ok")


def main(assay: str, chromium: str) -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        for command, server, shown in RUNS:
            file = Path(folder, f"{command[0]}.html")
            target = ["--", "sh", "-c", server, assay]
            subprocess.run([assay, *command, "--report", f"html={file}", *target], cwd=folder, stdout=subprocess.DEVNULL)
            for width in (1280, 380):
                look(browser, file, shown, width)


main(*sys.argv[1:])
