# shellcheck shell=bash disable=SC2034
TITLE="MiniLM as an archive for ML Commons"
NEEDS=(python)

# PyTorch is large and needed once, so it gets an environment that is thrown away.
install_part() {
  local scratch=$CACHE/venvs/pack
  uv venv --clear --python "$VENV/bin/python" "$scratch"
  uv pip install --python "$scratch" "${ROOT}[pack]"
  "$scratch/bin/hybridrag" pack-model sentence-transformers/all-MiniLM-L12-v2 --output "$CACHE/minilm-l12.zip"
  rm -rf "$scratch"
}
