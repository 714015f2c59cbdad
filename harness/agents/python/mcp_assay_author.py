"""Tells the author's files from those of the SDK and of other dependencies, and finds their statements."""

from __future__ import annotations

import ast
import os
import re
import sys
from collections.abc import Iterator

# An SDK is a dependency even where it starts the server, or is installed from a checkout.
SDKS = ("mcp", "mcp_types", "fastmcp")
INSTALLED = ("site-packages", "dist-packages")


def read(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def speaks_mcp(text: str) -> bool:
    """Whether code imports an SDK, or shakes hands by itself."""
    imports = r"(?m)^[ \t]*(from|import) +\w*mcp"
    return bool(re.search(imports + r"|\b(protocolVersion|supportedVersions|inputSchema)\b", text))


class Author:
    def __init__(self, agent_folder: str) -> None:
        library = os.path.dirname(os.__file__)
        self.foreign = tuple(os.path.realpath(folder) + os.sep for folder in (library, agent_folder))
        self.script = os.path.abspath(sys.argv[0]) if sys.argv else ""
        self.start_folder = os.getcwd()
        self.installed: set[str] | None = None

    def path_of(self, name: str) -> str | None:
        """The real path of the file that code says it is from, if that is the author's."""
        if name.startswith("<"):
            return None
        path = os.path.normpath(os.path.join(self.start_folder, name))
        if any(folder in path for folder in INSTALLED):
            if self.installed is None:
                self.installed = self.distribution()
            # In the sandbox, the package runs from a copy of its folder.
            return path if path.rpartition("-packages" + os.sep)[2] in self.installed else None
        if path.startswith(self.foreign):
            return None
        path = os.path.realpath(path)
        is_own = not (path.startswith(self.foreign) or is_entry_point(path) or is_in_sdk(path))
        return path if is_own and os.path.isfile(path) else None

    def entry_modules(self) -> list[str]:
        """What the command line names: with `-m` or `-c`, in an installed script, or as `module:app`."""
        words = sys.orig_argv
        given = words[len(words) - len(sys.argv)] if len(words) > len(sys.argv) else ""
        named = [word.split(":")[0] for word in sys.argv[1:] if re.fullmatch(r"[\w.]+:\w+", word)]
        if sys.argv[0] == "-m":
            return [given.removeprefix("-m"), *named]
        code = given if sys.argv[0] == "-c" else read(self.script) if is_entry_point(self.script) else ""
        return re.findall(r"(?m)(?:^|;)\s*(?:from|import) +([\w.]+)", code) + named

    def distribution(self) -> set[str]:
        """The files of the installed distribution that the command runs, named from the folder of packages."""
        modules = [name for name in self.entry_modules() if name.split(".")[0] not in sys.stdlib_module_names]
        stems = [name.replace(".", "/") for name in modules if name.split(".")[0] not in SDKS]
        wanted = [f"\n{stem}{end}," for stem in stems for end in (".py", "/__init__.py", "/__main__.py")]
        for folder in (entry for entry in sys.path if entry.endswith(INSTALLED) and os.path.isdir(entry)):
            if self.script.startswith(folder + os.sep):
                wanted.append("\n" + self.script[len(folder) + 1 :].replace(os.sep, "/") + ",")
            for name in os.listdir(folder) if wanted else ():
                record = "\n" + read(os.path.join(folder, name, "RECORD")) if name.endswith(".dist-info") else ""
                # A general tool that runs the server's files, such as a web server, says nothing of MCP.
                if any(line in record for line in wanted) and re.search(
                    r"(?i)mcp|model context protocol", read(os.path.join(folder, name, "METADATA"))
                ):
                    return {os.path.normpath(line.split(",")[0]) for line in record.splitlines()}
        return set()


def is_entry_point(path: str) -> bool:
    """Whether an installer wrote this script to start a package."""
    is_in_scripts = os.path.basename(os.path.dirname(os.path.realpath(path))) in ("bin", "Scripts")
    text = read(path) if is_in_scripts else ""
    return len(text) < 1000 and "sys.exit(" in text and "def " not in text


def is_in_sdk(path: str) -> bool:
    """The author may have a folder called `mcp` too, but it is not the one that `import mcp` finds."""
    for name in SDKS:
        file = getattr(sys.modules.get(name), "__file__", None)
        if file and path.startswith(os.path.dirname(os.path.realpath(file)) + os.sep):
            return True
    return False


def statements(text: str) -> list[tuple[int, int]]:
    """The first and last line of each statement, without its block. They are those that coverage.py counts."""
    lines = text.split("\n")
    spans: dict[int, int] = {}
    for first, last in spans_in(ast.parse(text), lines):
        spans[first] = max(last, spans.get(first, first))
    return sorted(spans.items())


def spans_in(parent: ast.AST, lines: list[str]) -> Iterator[tuple[int, int]]:
    for field in ("body", "handlers", "cases", "orelse", "finalbody"):
        for node in getattr(parent, field, ()):
            first = node.pattern.lineno if isinstance(node, ast.match_case) else node.lineno
            is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
            is_excluded = re.search(r"#\s*pragma:? *no cover|^\s*if (typing\.)?TYPE_CHECKING:", lines[first - 1])
            if is_text or is_excluded or isinstance(node, (ast.Global, ast.Nonlocal)):
                continue
            # A bare annotation in a function compiles to nothing.
            is_local = isinstance(parent, (ast.FunctionDef, ast.AsyncFunctionDef))
            if is_local and isinstance(node, ast.AnnAssign) and node.value is None:
                continue
            for decorator in getattr(node, "decorator_list", ()):
                yield decorator.lineno, decorator.end_lineno
            inner = node.cases[0].pattern if isinstance(node, ast.Match) else getattr(node, "body", [None])[0]
            if inner is None:
                yield first, node.end_lineno
            else:
                begins = min(part.lineno for part in [inner, *getattr(inner, "decorator_list", ())])
                yield first, max(first, begins - 1)
                yield from spans_in(node, lines)
