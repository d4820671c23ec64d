# shellcheck shell=bash
# Paths and messages that every script in dev/ shares.
set -euo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/hybridrag
# One per checkout, because the install is editable.
VENV=$CACHE/venvs/$(cksum <<<"$ROOT" | cut -d' ' -f1)
export PATH=$VENV/bin:$CACHE/programs/bin:$PATH:/usr/sbin:/sbin
# Without cached bytecode, each run of `hybridrag` spends seconds compiling its dependencies.
unset PYTHONDONTWRITEBYTECODE

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# need PROGRAM CURE
need() { command -v "$1" >/dev/null || die "$1 is not on PATH. $2"; }

digest() { python3 -c 'import hashlib, sys; print(hashlib.sha256(sys.stdin.buffer.read()).hexdigest()[:12])'; }

# quietly LOG COMMAND...: keep the output in LOG, and show its end if the command fails.
quietly() {
  local log=$1
  shift
  mkdir -p "$(dirname "$log")"
  # In the background, since bash ignores `set -e` inside a function that is part of a condition.
  "$@" >"$log" 2>&1 &
  wait $! && return
  tail -n 20 "$log" >&2
  die "That step failed. Its whole output is in $log."
}

# wait_all PID...: fail if any did, but only once all have ended.
wait_all() {
  local pid status=0
  for pid; do wait "$pid" || status=$?; done
  return $status
}

# wait_for COMMAND...: retry for up to three minutes.
wait_for() {
  local deadline=$((SECONDS + 180))
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || die "Gave up waiting for: $*"
    sleep 0.3
  done
}
