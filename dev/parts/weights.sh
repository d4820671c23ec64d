# shellcheck shell=bash disable=SC2034
TITLE="the weights of MiniLM and SmolLM2"
NEEDS=(python)

install_part() { python "$ROOT/dev/parts/models.py" download; }
