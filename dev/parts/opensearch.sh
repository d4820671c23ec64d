# shellcheck shell=bash disable=SC2034
TITLE="OpenSearch with k-NN"
NEEDS=(programs knn)
INPUTS=("$ROOT/dev/parts/knn.sh")

# Laid out like the official tarball, so that it can stand wherever OPENSEARCH_HOME can.
install_part() {
  local home=$CACHE/opensearch
  rm -rf "$home"
  cp -RL "$CACHE/programs/libexec/opensearch" "$home"
  cp -RL "$CACHE/programs/lib/jvm" "$home/jdk"
  python3 -m zipfile --extract "$CACHE/knn.zip" "$home/plugins/opensearch-knn"
  chmod -R a+rX "$home"
}
