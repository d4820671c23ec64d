# shellcheck shell=bash disable=SC2034
TITLE="Kubernetes, Ollama, SeaweedFS and the linters"
NEEDS=(python)
INPUTS=("$ROOT/dev/parts/programs.py")

install_part() { python "${INPUTS[0]}" "$CACHE/programs"; }
