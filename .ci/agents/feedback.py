"""Shows that `fuzz` opens the locks of `locks.py`, and that its corpus brings the next run there at once.

feedback.py MCP_ASSAY FOLDER
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).with_name("locks.py").read_text().splitlines()
SEEDED = 1 + next(index for index, line in enumerate(SOURCE) if line.endswith("# seeded"))


def fuzz(*flags: str) -> Any:
    command = [sys.argv[1], "fuzz", "--format=json", "--revision=2025-11-25", "--timeout=30s", *flags]
    done = subprocess.run([*command, "--only=tools/*", "--", "python3", "locks.py"], capture_output=True, timeout=600)
    assert done.returncode < 2, done.stderr.decode()
    return json.loads(done.stdout)


def expect_all(report: Any) -> None:
    coverage = report["coverage"]
    assert coverage["covered"] == coverage["lines"], coverage
    lines = [(result.get("location") or {}).get("line") for result in report["results"] if result["outcome"] == "fail"]
    assert lines == [SEEDED], report["results"]


def main() -> None:
    os.chdir(sys.argv[2])
    Path("locks.py").write_text("\n".join(SOURCE) + "\n")
    shutil.rmtree("corpus", ignore_errors=True)
    expect_all(fuzz("--cases=3000", "--corpus=corpus"))
    kept = sorted(Path("corpus").iterdir())
    expect_all(fuzz("--cases=60", "--corpus=corpus", "--seed=2"))
    assert sorted(Path("corpus").iterdir()) == kept, "the corpus grew, though no line was new"
    print(f"locks.py: KeyError at line {SEEDED}; every line ran, and again from a corpus of {len(kept)} cases")


main()
