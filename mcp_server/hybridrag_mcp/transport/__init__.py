"""HTTP: the routes, both MCP transports, and the process that serves them."""
