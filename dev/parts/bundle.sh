# shellcheck shell=bash disable=SC2034
TITLE="the embedding models that the image holds"
NEEDS=(python)
INPUTS=("$ROOT"/hybridrag/models/{names,store}.py)

install_part() { python -m hybridrag.models.packing.bundle "$CACHE/models"; }
