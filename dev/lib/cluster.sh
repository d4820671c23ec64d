# shellcheck shell=bash
# Which cluster a script acts on. The tests name their own, so that they leave the demo alone.
# shellcheck source=dev/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

CLUSTER=${HYBRIDRAG_CLUSTER:-hybridrag}
[[ $CLUSTER =~ ^[a-z][a-z0-9-]*$ ]] || die "HYBRIDRAG_CLUSTER is \"$CLUSTER\". Use lowercase letters, digits and dashes."
STATE=$CACHE/clusters/$CLUSTER
export KUBECONFIG=$STATE/kubeconfig

# The folder of dev/ that runs the cluster: kind or node. A cluster keeps the route it began with.
route() {
  if [[ -f $STATE/route ]]; then
    cat "$STATE/route"
  elif [[ ${HYBRIDRAG_ROUTE:-} =~ ^(kind|node)$ ]]; then
    echo "$HYBRIDRAG_ROUTE"
  elif [[ -n ${HYBRIDRAG_ROUTE:-} ]]; then
    die "HYBRIDRAG_ROUTE is \"$HYBRIDRAG_ROUTE\". Set it to kind or node."
  elif docker info >/dev/null 2>&1; then
    echo kind
  else
    echo node
  fi
}

has_ml_plugins() {
  [[ -d ${OPENSEARCH_HOME:-/none}/plugins/opensearch-ml && -d $OPENSEARCH_HOME/plugins/opensearch-neural-search ]]
}
