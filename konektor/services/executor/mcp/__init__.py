"""Tools that an MCP server runs."""
