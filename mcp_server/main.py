"""The `agent-id-mcp` command: MCP on standard input and output."""

import gc
import sys

from identity import __version__

_USAGE = """\
usage: agent-id-mcp [--warm | --version | --help]

The agent-id MCP server, on standard input and output. An MCP client starts it;
`agent-id setup` tells yours how.

options:
  --warm     fill the cache that makes the first start quick, and exit
  --version  print the version and exit
"""


def main() -> None:
    match sys.argv[1:]:
        case []:
            serve()
        case ["--warm"]:
            from mcp_server.transport.warm_up import warm_up

            warm_up()
        case ["--version" | "-V"]:
            print(f"agent-id-mcp {__version__}")
        case ["--help" | "-h"]:
            print(_USAGE, end="")
        case unknown:
            sys.exit(f"agent-id-mcp: unknown arguments {unknown}; see `agent-id-mcp --help`")


def serve() -> None:
    from mcp_server.transport.shutdown import Shutdown
    from mcp_server.transport.warm_start import WarmStart
    from mcp_server.transport.wire import Wire

    gc.disable()  # Importing makes no garbage, and collecting would slow it by a tenth.
    shutdown = Shutdown()
    wire = Wire(WarmStart(), on_close=shutdown.now)
    wire.start()  # It answers the opening requests while the SDK loads.
    from identity.callers.caller import new_connection, own_sender
    from mcp_server import upkeep
    from mcp_server.core import Core

    core = Core(own_sender(), new_connection())
    core.load_everything()
    upkeep.start(core, shutdown)  # From here on, hooks are answered.
    # A hook would otherwise wait for the import, 5 ms at a time, after each of its system calls.
    usual_interval = sys.getswitchinterval()
    sys.setswitchinterval(0.0001)
    from mcp_server.server import run

    sys.setswitchinterval(usual_interval)
    gc.freeze()
    gc.enable()
    run(core, wire)
    shutdown.now()
