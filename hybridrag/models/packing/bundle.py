"""Packs models into the store. As a program, it packs those that the image holds into a folder."""

import os
import sys
from pathlib import Path

from hybridrag.models import store
from hybridrag.models.names import BUNDLED
from hybridrag.models.packing import pack
from hybridrag.models.packing.files import ModelFiles
from hybridrag.models.packing.hub import download


def keep(files: ModelFiles, folder: Path) -> Path:
    archive = folder / store.file_name(files.name, files.revision)
    if not archive.exists():
        folder.mkdir(parents=True, exist_ok=True)
        unfinished = archive.with_suffix(f".{os.getpid()}")
        pack(files, unfinished, int8=True)
        unfinished.replace(archive)
    return archive


if __name__ == "__main__":
    for name, commit in BUNDLED.items():
        keep(download(name, commit), Path(sys.argv[1]))
