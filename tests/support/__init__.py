"""Shared rigging: scratch homes, stand-in harness processes and MCP clients."""
