"""The MCP stdio server: schemas and wiring over the identity core."""
