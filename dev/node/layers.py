"""layers.py LAYOUT IMAGE: write an OCI archive of IMAGE, without the layers listed on standard input."""

import io
import json
import sys
import tarfile
from pathlib import Path

layout, image = Path(sys.argv[1]), sys.argv[2]
present = set(sys.stdin.read().split())


def blob(descriptor: dict[str, str]) -> str:
    return "blobs/" + descriptor["digest"].replace(":", "/")


index = json.loads((layout / "index.json").read_text())
[entry] = [found for found in index["manifests"] if image in found.get("annotations", {}).values()]
entry["annotations"] = {"io.containerd.image.name": image}
manifest = json.loads((layout / blob(entry)).read_text())
missing = [layer for layer in manifest["layers"] if layer["digest"] not in present]

with tarfile.open(fileobj=sys.stdout.buffer, mode="w|", bufsize=1 << 16) as archive:
    for name in ["oci-layout", *map(blob, [entry, manifest["config"], *missing])]:
        archive.add(layout / name, name)
    content = json.dumps(index | {"manifests": [entry]}).encode()
    header = tarfile.TarInfo("index.json")
    header.size = len(content)
    archive.addfile(header, io.BytesIO(content))
