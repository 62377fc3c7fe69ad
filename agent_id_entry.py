"""Where the `agent-id` and `agent-id-mcp` commands start.

Our packages have common names, and a project on `PYTHONPATH` may have an `identity` or `mcp_server`
of its own. This module's name is unique, and it sees to it that ours are the ones imported.
"""

import os
import sys


def command() -> None:
    _restart_in_utf8()
    _search_pythonpath_last()
    already_read = b""
    if sys.argv[1:2] in (["hook"], ["statusline"], ["whoami"]):
        from agent_id_client import exit_if_answered

        already_read = exit_if_answered(sys.argv[1:])
    from identity.cli import main

    main(already_read)


def server() -> None:
    _restart_in_utf8()
    _search_pythonpath_last()
    from mcp_server.main import main

    main()


def _restart_in_utf8() -> None:
    """A path must be the same text under every locale, and only a new Python can switch."""
    if sys.getfilesystemencoding() != "utf-8" and sys.platform != "win32":
        os.execv(sys.executable, [sys.executable, "-Xutf8", *sys.orig_argv[1:]])


def _search_pythonpath_last() -> None:
    """It is not dropped, since some package managers supply our libraries through it."""
    if pythonpath := os.environ.get("PYTHONPATH"):
        theirs = set(map(os.path.abspath, pythonpath.split(os.pathsep)))
        theirs.discard(os.path.dirname(os.path.abspath(__file__)))
        sys.path.sort(key=lambda entry: entry in theirs)


if __name__ == "__main__":
    if sys.argv[1:] == ["demo"]:
        _search_pythonpath_last()
        from mcp_server.demo import main

        main()
    elif sys.argv[1:] == ["helper"]:
        _restart_in_utf8()
        _search_pythonpath_last()
        from identity.cli import helper

        helper.main()
    else:
        server()
