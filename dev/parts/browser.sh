# shellcheck shell=bash disable=SC2034
TITLE="Chromium, for the tests of the page"

# It lives outside the cache, which may have come from another machine.
command -v chromium >/dev/null || rm -f "$STAMP"

install_part() {
  apt-get update
  DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends chromium fonts-dejavu-core
}
