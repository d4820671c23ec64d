# shellcheck shell=bash disable=SC2034
TITLE="MiniLM as an archive for ML Commons"
NEEDS=(python)

# PyTorch is large and needed once, so it gets an environment that is thrown away.
install_part() {
  local venv=$CACHE/venvs/pack
  uv venv --clear --python "$VENV/bin/python" "$venv"
  uv pip install --python "$venv" "${ROOT}[pack]"
  "$venv/bin/hybridrag" pack-model sentence-transformers/all-MiniLM-L12-v2 --output "$CACHE/minilm-l12.zip"
  rm -rf "$venv"
}
