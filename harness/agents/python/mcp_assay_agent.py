"""Tells the harness which of the author's lines ran and what they raised. It must never print or raise."""

from __future__ import annotations

import json
import opcode
import os
import sys
import threading
import time
import warnings
from types import CodeType, FrameType, TracebackType
from typing import Any

from mcp_assay_author import Author, read, speaks_mcp, statements

MOST_FRAMES = 8
LONGEST_MESSAGE = 2000
# Some code raises and catches thousands.
CAUGHT_PER_SECOND = 400
RAISE = opcode.opmap["RAISE_VARARGS"]


class Agent:
    def __init__(self, folder: str) -> None:
        self.author = Author(folder)
        self.known = tuple(json.loads(read(os.path.join(folder, "known"))))
        self.events = os.open(os.path.join(folder, "events"), os.O_WRONLY | os.O_APPEND)
        self.identity = os.fstat(self.events)
        # By the name that code gives its file. `None` for a file that is not the author's.
        self.paths: dict[str, str | None] = {}
        # A launcher or a proxy has files of its own too. So all is held back until one speaks MCP.
        self.held: list[tuple[str, dict[str, Any]]] | None = []
        self.second, self.caught = 0, 0

    def send(self, kind: str, **fields: Any) -> None:
        if self.held is not None:
            if kind != "exception":
                self.held.append((kind, fields))
            return
        try:
            if kind == "file":
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    fields["statements"] = statements(fields["text"])
            line = json.dumps({kind: fields}, ensure_ascii=False) + "\n"
            # The server may have closed the descriptor, and have a file of its own under that number.
            if os.path.samestat(os.fstat(self.events), self.identity):
                os.write(self.events, line.encode(errors="replace"))
        except Exception:
            pass

    def path_of(self, code: CodeType) -> str | None:
        name = code.co_filename
        if name not in self.paths:
            self.paths[name] = None
            try:
                if path := self.author.path_of(name):
                    self.meet(path)
                    self.paths[name] = path
            except Exception:
                pass
        return self.paths[name]

    def meet(self, path: str) -> None:
        is_new = not path.endswith(self.known)
        text = read(path) if is_new or self.held is not None else ""
        if is_new:
            self.send("file", path=path, text=text)
        if self.held is not None and speaks_mcp(text):
            held, self.held = self.held, None
            self.send("serving")
            for kind, fields in held:
                self.send(kind, **fields)

    def ran(self, code: CodeType, line: int) -> None:
        self.send("ran", path=self.paths[code.co_filename], lines=[line])

    def raised(self, error: BaseException, trace: TracebackType | None, escaped: bool) -> None:
        """`error` has come into a frame of the author's, or is leaving one for other code."""
        if not isinstance(error, Exception) or isinstance(error, (StopIteration, StopAsyncIteration)):
            return
        try:
            if not escaped:
                second = int(time.monotonic())
                self.second, self.caught = second, self.caught + 1 if second == self.second else 1
                if self.caught > CAUGHT_PER_SECOND:
                    return
            self.send("exception", escaped=escaped, **self.describe(error, trace))
        except Exception:
            pass

    def describe(self, error: Exception, trace: TracebackType | None) -> dict[str, Any]:
        frames, raiser = [], "library"
        while trace:
            code, raiser = trace.tb_frame.f_code, "library"
            if path := self.path_of(code):
                frames.append({"path": path, "line": trace.tb_lineno, "function": code.co_name})
                raiser = "author" if code.co_code[trace.tb_lasti] == RAISE else "runtime"
            trace = trace.tb_next
        kind = type(error)
        is_plain = kind.__module__ in ("builtins", "__main__")
        return {
            "type": kind.__name__ if is_plain else f"{kind.__module__}.{kind.__name__}",
            "message": str(error)[:LONGEST_MESSAGE],
            "raiser": raiser,
            "frames": frames[::-1][:MOST_FRAMES],
        }

    def is_outermost(self, frame: FrameType) -> bool:
        return frame.f_back is None or not self.path_of(frame.f_back.f_code)


def monitor(agent: Agent) -> None:
    """Python 3.12 and later can switch each event off once it has been seen."""
    assert sys.version_info >= (3, 12)
    monitoring, events, paths = sys.monitoring, sys.monitoring.events, agent.paths
    # The other ids are set aside for debuggers, coverage tools and profilers.
    tool = 4 if monitoring.get_tool(4) is None else 3

    def started(code: CodeType, _offset: int) -> object:
        if agent.path_of(code):
            monitoring.set_local_events(tool, code, events.LINE)
        return monitoring.DISABLE

    def line(code: CodeType, number: int) -> object:
        agent.ran(code, number)
        return monitoring.DISABLE

    def raised(code: CodeType, _offset: int, error: BaseException) -> None:
        # Deep in a recursion, one more call would raise another error in place of this one.
        if paths.get(code.co_filename) and type(error) is not RecursionError:
            agent.raised(error, error.__traceback__, False)

    def unwound(code: CodeType, _offset: int, error: BaseException) -> None:
        try:
            if paths.get(code.co_filename) and agent.is_outermost(sys._getframe(1)):
                agent.raised(error, error.__traceback__, True)
        except RecursionError:
            pass

    monitoring.use_tool_id(tool, "mcp-assay")
    monitoring.register_callback(tool, events.PY_START, started)
    monitoring.register_callback(tool, events.LINE, line)
    monitoring.register_callback(tool, events.RAISE, raised)
    monitoring.register_callback(tool, events.PY_UNWIND, unwound)
    monitoring.set_events(tool, events.PY_START | events.RAISE | events.PY_UNWIND)


def trace(agent: Agent) -> None:
    """Python 3.10 and 3.11 call a function for every call, and for every line of the author's."""
    paths = agent.paths
    unseen: dict[CodeType, set[int | None]] = {}
    # By the id of a frame: the exception that it has met since its latest line, and where.
    passing: dict[int, tuple[BaseException, TracebackType]] = {}
    # By thread: the module whose import is not traced.
    skipped: dict[int, str] = {}

    def called(frame: FrameType, _event: str, _argument: object) -> Any:
        code = frame.f_code
        if paths.get(code.co_filename, True) is None or not agent.path_of(code):
            if code.co_name == "<module>":
                skip_import(frame)
            return None
        if code not in unseen:
            unseen[code] = {line for _, _, line in code.co_lines()}
        return stepped

    def stepped(frame: FrameType, event: str, argument: Any) -> Any:
        code = frame.f_code
        if event == "line":
            if frame.f_lineno in unseen[code]:
                unseen[code].discard(frame.f_lineno)
                agent.ran(code, frame.f_lineno)
        elif event == "exception":
            passing[id(frame)] = argument[1:]
            agent.raised(argument[1], argument[2], False)
        elif event == "return" and (met := passing.pop(id(frame), None)):
            # A frame that an exception ends also "returns", but not at an instruction that does.
            is_orderly = opcode.opname[code.co_code[frame.f_lasti]].startswith(("RETURN", "YIELD"))
            is_awaiting = code.co_code[frame.f_lasti + 2 :][:1] == bytes([opcode.opmap.get("YIELD_FROM", 255)])
            if not is_orderly and not is_awaiting and agent.is_outermost(frame):
                agent.raised(*met, True)
        return stepped

    def skip_import(frame: FrameType | None) -> None:
        """Importing the dependencies is most of a server's start, and would take twice as long."""
        for _ in range(6):
            frame = frame and frame.f_back
            if frame and frame.f_code.co_name == "_find_and_load":
                skipped[threading.get_ident()] = frame.f_locals["name"]
                sys.settrace(None)
                return

    # The lock of an import is released when it ends. Hooking that adds no frame to any traceback.
    manager = sys.modules["_frozen_importlib"]._ModuleLockManager
    release = manager.__exit__

    def imported(lock: Any, *details: object) -> None:
        release(lock, *details)
        if skipped.get(threading.get_ident()) == lock._name and sys._getframe(1).f_code.co_name == "_find_and_load":
            del skipped[threading.get_ident()]
            if sys.gettrace() is None:
                sys.settrace(called)

    manager.__exit__ = imported
    threading.settrace(called)
    sys.settrace(called)


def start(folder: str) -> None:
    agent = Agent(folder)
    try:
        (monitor if sys.version_info >= (3, 12) else trace)(agent)
    except Exception as error:
        agent.held = None
        agent.send("failed", why=f"Python refused it: {error}")
