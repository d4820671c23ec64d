"""Downloads a model's files from Hugging Face, or from a mirror of it."""

from pathlib import Path

import httpx2
from huggingface_hub import constants, snapshot_download
from huggingface_hub.errors import RepositoryNotFoundError, RevisionNotFoundError

from hybridrag.errors import InvalidInput, Unavailable
from hybridrag.models.packing.files import FILES, ModelFiles

OTHER_FILES = ("README.md", "special_tokens_map.json")


def download(name: str, revision: str | None, url: str | None = None, token: str | None = None) -> ModelFiles:
    """Without `url` and `token`, the library takes them from HF_ENDPOINT and HF_TOKEN."""
    hub, patterns = url or constants.ENDPOINT, [*FILES, *OTHER_FILES]
    try:
        folder = snapshot_download(
            name, revision=revision, allow_patterns=patterns, endpoint=url, token=token
        )
    except RevisionNotFoundError:
        raise InvalidInput(f"{name} has no revision {revision} at {hub}.") from None
    except (RepositoryNotFoundError, ValueError):
        raise InvalidInput(f"{hub} has no model {name}, or wants a token for it.") from None
    except (OSError, httpx2.HTTPError) as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
        raise Unavailable(f"{name} could not be downloaded from {hub}: {cause}.") from None
    return ModelFiles(name, Path(folder), revision=Path(folder).name)
