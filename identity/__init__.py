"""The identity core of agent-id.

Programs use the `agent-id` command or the MCP server. Only the names in `__all__` are a stable
Python API.
"""

__all__ = ["__version__"]

__version__ = "0.1.0"
