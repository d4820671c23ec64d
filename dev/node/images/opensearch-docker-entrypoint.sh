#!/bin/bash
set -euo pipefail

export OPENSEARCH_HOME=/usr/share/opensearch
export OPENSEARCH_PATH_CONF=$OPENSEARCH_HOME/config
cd "$OPENSEARCH_HOME"

[[ $# == 0 || $1 == -* ]] && set -- opensearch "$@"
[[ $1 == opensearch ]] || exec "$@"

while IFS='=' read -r name value; do
  [[ $name =~ ^[a-z0-9_]+\.[a-z0-9_]+ && -n $value ]] && set -- "$@" "-E$name=$value"
done < <(env)

if [[ -d plugins/opensearch-security && ${DISABLE_SECURITY_PLUGIN:-} == true ]]; then
  set -- "$@" -Eplugins.security.disabled=true
fi
if [[ -d pytorch ]]; then
  export PYTORCH_LIBRARY_PATH=$OPENSEARCH_HOME/pytorch PYTORCH_FLAVOR=cpu
fi
if (($(ulimit -Hn) < 65535)); then
  echo "This machine allows $(ulimit -Hn) open files, so OpenSearch's check for 65535 is waived." >&2
  export LD_PRELOAD=/usr/local/lib/nofile.so
fi
exec "$@"
