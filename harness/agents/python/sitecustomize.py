"""Starts the agent, then gives way to the `sitecustomize` that this one hides.

Every Python in the server's command runs this, so it keeps to syntax that all of them read.
"""

import os
import sys


def _start():
    # type: () -> None
    folder = os.path.dirname(os.path.abspath(__file__))
    try:
        if sys.version_info >= (3, 10):
            import mcp_assay_agent

            mcp_assay_agent.start(folder)
        else:
            with open(os.path.join(folder, "events"), "a") as events:
                events.write('{"failed":{"why":"it needs Python 3.10 or later"}}\n')
    except Exception:  # The server must not notice.
        pass
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if getattr(error, "name", "sitecustomize") != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)


_start()
