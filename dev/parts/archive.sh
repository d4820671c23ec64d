# shellcheck shell=bash disable=SC2034
TITLE="MiniLM as an archive for ML Commons"
NEEDS=(python programs)

# PyTorch is needed once, so its environment is thrown away. pip's build would bring gigabytes of CUDA.
install_part() {
  local scratch=$CACHE/venvs/pack
  micromamba create --yes --prefix "$scratch" --channel conda-forge python=3.12 pytorch-cpu
  uv pip install --python "$scratch/bin/python" "${ROOT}[pack]"
  "$scratch/bin/hybridrag" pack-model sentence-transformers/all-MiniLM-L12-v2 --output "$CACHE/minilm-l12.zip"
  rm -rf "$scratch"
}
