# shellcheck shell=bash disable=SC2034
TITLE="OpenSearch with k-NN"
NEEDS=(python)
INPUTS=("$ROOT/operator/hybridrag_operator/workloads/local/distribution.py")

# What `hybridrag up` downloads, laid out like the official tarball. So it can stand wherever OPENSEARCH_HOME can.
install_part() {
  local home=$CACHE/opensearch downloaded
  downloaded=$(python -m hybridrag_operator.workloads.local.distribution | tail -n 1)
  rm -rf "$home"
  cp -RL "$downloaded/libexec/opensearch" "$home"
  cp -RL "$downloaded/lib/jvm" "$home/jdk"
  chmod -R a+rX "$home"
}
