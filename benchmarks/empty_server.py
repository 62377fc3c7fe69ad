"""The baseline: the least that a server on the SDK can be."""

from mcp.server import MCPServer

server = MCPServer("empty")


@server.tool()
def noop() -> str:
    return ""


server.run()
