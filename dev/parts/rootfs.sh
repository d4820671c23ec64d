# shellcheck shell=bash disable=SC2034
TITLE="a base system for the images"
NEEDS=(debian)

# It stands in for python:slim, and comes from this machine's own mirror.
install_part() {
  local suite
  suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  mkdir -p "$CACHE/rootfs"
  # shellcheck disable=SC2016
  apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) $(COMPONENT)' "Codename: $suite" "Created-By: Packages" |
    grep -E " $suite (main|universe)\$" | sort -u |
    mmdebstrap --variant=apt --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/doc/*' \
      --dpkgopt='path-exclude=/usr/share/locale/*' \
      --include=ca-certificates,curl,git,openssh-client,python-is-python3,python3-venv \
      "$suite" "$CACHE/rootfs/rootfs.tar" -
}
