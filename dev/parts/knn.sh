# shellcheck shell=bash disable=SC2034
TITLE="the k-NN plugin"
NEEDS=(programs)

install_part() {
  local authorities trust=()
  cd "$CACHE" || return
  # This Java has its own list of CAs. The machine's list also has that of a company's proxy.
  authorities=$(python3 -c 'import ssl; print(ssl.get_default_verify_paths().cafile or "")')
  if [[ -n $authorities ]]; then
    openssl pkcs12 -export -nokeys -jdktrust anyExtendedKeyUsage -in "$authorities" -out trust.p12 -passout pass:public
    trust=(-Djavax.net.ssl.trustStore=trust.p12 -Djavax.net.ssl.trustStorePassword=public)
  fi
  JAVA_HOME=$CACHE/programs/lib/jvm mvn --batch-mode ${trust[@]+"${trust[@]}"} \
    org.apache.maven.plugins:maven-dependency-plugin:2.8:get -Dtransitive=false \
    -Dartifact=org.opensearch.plugin:opensearch-knn:3.5.0.0:zip -Ddest=knn.zip
}
