pytest_plugins = [f"tests.fixtures.{name}" for name in ("servers", "clients", "syncing", "mcp", "beside")]
