FIXTURES = ("servers", "clients", "syncing", "mcp", "page", "beside")
pytest_plugins = [f"tests.fixtures.{name}" for name in FIXTURES]
