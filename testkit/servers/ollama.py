"""A real Ollama with all-minilm:l12, all-minilm:l6 and smollm2:360m."""

from testkit.cache import CACHE, program
from testkit.servers.server import Server


class Ollama(Server):
    """Serves the models that `install("models")` puts in the cache, unless given another folder."""

    def __init__(self, state, port=None, *, models=CACHE / "ollama"):
        super().__init__(state, port)
        self.models = models

    def command(self):
        return [program("ollama"), "serve"]

    def environment(self):
        return {
            "OLLAMA_HOST": self.url,
            "OLLAMA_MODELS": str(self.models),
            "OLLAMA_KEEP_ALIVE": "1h",
            "OLLAMA_NO_CLOUD": "true",
            # Pruning at start would take the blobs of a model that another server is creating.
            "OLLAMA_NOPRUNE": "true",
        }
