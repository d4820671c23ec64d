# shellcheck shell=bash
# Gives the node folders, kernel settings and a network of its own.

mount -t tmpfs tmpfs /run
mkdir /run/node /run/runtime
mount --bind "$STATE" /run/node
mount --bind "$CACHE/runtime" /run/runtime
for folder in /var/log /var/lib/cni /var/lib/kubelet; do
  mkdir -p "$folder" "$STATE/mounts$folder"
  mount --bind "$STATE/mounts$folder" "$folder"
done

# Read-only, so that pods stay inside the caller's cgroup and its limits.
for folder in /sys/fs/cgroup $(findmnt -nlt cgroup,cgroup2 -o TARGET); do mount -o remount,ro,bind "$folder"; done
for folder in /proc/sys/kernel /proc/sys/vm; do mount --bind -o ro "$folder" "$folder"; done

# The kubelet insists on these machine-wide values, so it is shown private files.
for setting in vm/overcommit_memory=1 kernel/panic=10 kernel/panic_on_oops=1; do
  file=$STATE/mounts/${setting//\//.}
  echo "${setting#*=}" >"$file"
  mount --bind "$file" "/proc/sys/${setting%=*}"
done
mount --make-rshared /

ip link set lo up
ip link add node0 type bridge
ip address add "$NODE_IP/24" dev node0
ip link set node0 up
ip route add 10.96.0.0/16 dev node0
sysctl -qw net.ipv4.ip_forward=1
