pytest_plugins = [
    "tests.fixtures.apiserver",
    "tests.fixtures.archive",
    "tests.fixtures.ollama",
    "tests.fixtures.opensearch",
    "tests.fixtures.stack",
]
