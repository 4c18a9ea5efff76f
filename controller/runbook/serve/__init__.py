"""Memory for other programs: an HTTP API, an MCP server and a viewer."""
