# shellcheck shell=bash disable=SC2034
TITLE="the container runtime and image tools"

check() { need apt-get "Without Docker, the cluster needs Debian or Ubuntu. Start a Docker engine instead."; }

install_part() {
  apt-get update
  DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
    buildah conntrack iproute2 iptables mmdebstrap netavark procps socat
  # Only unpacked: installing these would start a service, or replace the ones that Docker uses.
  mkdir -p "$CACHE/runtime" && cd "$CACHE/runtime" || return
  apt-get download busybox-static containerd containernetworking-plugins runc
  for package in *.deb; do dpkg --extract "$package" . && rm "$package"; done
  cp "$(find . -path '*/bin/busybox')" busybox
}
