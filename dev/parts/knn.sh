# shellcheck shell=bash disable=SC2034
TITLE="the k-NN plugin"

check() { need mvn "Install Maven, which fetches OpenSearch's k-NN plugin."; }

install_part() {
  cd "$CACHE" || return
  mvn --batch-mode org.apache.maven.plugins:maven-dependency-plugin:2.8:get -Dtransitive=false \
    -Dartifact=org.opensearch.plugin:opensearch-knn:3.5.0.0:zip -Ddest=knn.zip
}
