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
            from mcp_server.warm_up import warm_up

            warm_up()
        case ["--version" | "-V"]:
            print(f"agent-id-mcp {__version__}")
        case ["--help" | "-h"]:
            print(_USAGE, end="")
        case unknown:
            sys.exit(f"agent-id-mcp: unknown arguments {unknown}; see `agent-id-mcp --help`")


def serve() -> None:
    from mcp_server.shutdown import Shutdown
    from mcp_server.warm_start import WarmStart
    from mcp_server.wire import Wire

    gc.disable()  # Importing makes no garbage, and collecting would slow it by a tenth.
    shutdown = Shutdown()
    wire = Wire(WarmStart(), on_close=shutdown.now)
    wire.start()  # It answers the opening requests while the SDK loads.
    from mcp_server.server import run

    gc.freeze()
    gc.enable()
    run(wire, shutdown)


if __name__ == "__main__":
    main()
