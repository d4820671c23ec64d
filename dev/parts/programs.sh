# shellcheck shell=bash disable=SC2034
TITLE="Kubernetes, OpenSearch, Ollama, SeaweedFS, Maven and the linters"
INPUTS=("$ROOT/dev/parts/programs.yaml")

check() { need micromamba "Install it: https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"; }

install_part() {
  local verb=create
  [[ -d $CACHE/programs/conda-meta ]] && verb=install
  micromamba "$verb" --yes --prefix "$CACHE/programs" --file "${INPUTS[0]}"
}
