# shellcheck shell=bash disable=SC2034
TITLE="MiniLM in fp32, as OpenSearch's catalogue has it"
NEEDS=(python)

install_part() { hybridrag pack-model sentence-transformers/all-MiniLM-L12-v2 --output "$CACHE/minilm-l12.zip"; }
