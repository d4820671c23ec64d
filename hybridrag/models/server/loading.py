"""From a model's name to a model that runs."""

import asyncio
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from hybridrag.errors import HybridRagError, Unavailable
from hybridrag.models import names, store
from hybridrag.models.encoder import Encoder, sha256_of
from hybridrag.runtime.config import Config
from hybridrag.runtime.network import http_options
from hybridrag.runtime.secrets import mounted


@dataclass(frozen=True)
class Loaded:
    """A model that runs, and the archive that it came from."""

    name: str
    encoder: Encoder
    archive: Path
    sha256: str

    @property
    def reference(self) -> str:
        return f"{self.name}@{self.encoder.card.pin.revision}"


async def load(model: str, config: Config | None) -> Loaded:
    """`config` says how to reach the hub. Without it, the hub's own environment variables do."""
    name, revision = names.split(names.reference(model))
    is_archive = names.is_folder(name) and name.endswith(".zip")
    archive = Path(name) if is_archive else store.find(name, revision) or await _pack(name, revision, config)
    encoder = await asyncio.to_thread(Encoder.load, archive)
    return Loaded(name, encoder, archive, await asyncio.to_thread(sha256_of, archive))


async def _pack(name: str, revision: str | None, config: Config | None) -> Path:
    """Packing takes several times the model's size in memory. A process of its own gives all that back."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        try:
            return await asyncio.wrap_future(process.submit(_in_child, name, revision, config))
        except BrokenProcessPool:
            raise Unavailable(f"Converting {name} was killed, most likely for lack of memory.") from None


def _in_child(name: str, revision: str | None, config: Config | None) -> Path:
    """Only an error that is made from its message alone survives the way to the parent."""
    try:
        return _fetch_and_pack(name, revision, config)
    except HybridRagError as error:
        raise Unavailable(str(error)) from None
    except OSError as error:
        raise Unavailable(f"{name} cannot be converted: {error}.") from None


def _fetch_and_pack(name: str, revision: str | None, config: Config | None) -> Path:
    import httpx2
    from huggingface_hub import constants, set_client_factory

    from hybridrag.models.packing.bundle import keep
    from hybridrag.models.packing.files import ModelFiles
    from hybridrag.models.packing.hub import download

    if names.is_folder(name):
        return keep(ModelFiles.in_folder(Path(name)), store.cache())
    url = token = None
    if config:
        hub = config.spec.models.hub
        url, token = hub.url, mounted(hub.token_secret).strip() if hub.token_secret else None
        options = http_options(url or constants.ENDPOINT, config.spec.network, mounted)
        set_client_factory(partial(httpx2.Client, follow_redirects=True, timeout=60, **options))
    return keep(download(name, revision, url, token), store.cache())
