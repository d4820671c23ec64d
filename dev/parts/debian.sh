# shellcheck shell=bash disable=SC2034
TITLE="the container runtime and image tools"
PACKAGES=(buildah conntrack gcc iproute2 iptables libc6-dev mmdebstrap netavark procps skopeo socat)

# These live outside the cache, which may have come from another machine.
dpkg --status "${PACKAGES[@]}" >/dev/null 2>&1 || rm -f "$STAMP"

check() { need apt-get "Without Docker, the cluster needs Debian or Ubuntu. Start a Docker engine instead."; }

install_part() {
  apt-get update
  DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends "${PACKAGES[@]}"
  # Only unpacked: installing these would start a service, or replace the ones that Docker uses.
  mkdir -p "$CACHE/runtime" && cd "$CACHE/runtime" || return
  apt-get download busybox-static containerd containernetworking-plugins runc
  for package in *.deb; do dpkg --extract "$package" . && rm "$package"; done
  install "$(find . -path '*/bin/busybox')" busybox
}
