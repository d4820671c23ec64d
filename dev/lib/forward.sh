# shellcheck shell=bash
# The background process that keeps the demo's MCP server on this machine's loopback.

PORT=${HYBRIDRAG_PORT:-8000}

stop_forward() {
  local pid
  pid=$(cat "$STATE/forward.pid" 2>/dev/null) || return 0
  # The command line guards against a recycled process id.
  [[ $(ps -ww -o args= -p "$pid") == *"hybridrag connect demo"* ]] && kill "$pid"
  rm "$STATE/forward.pid"
}

forward_has_settled() { grep -q Forwarding "$STATE/forward.log" || ! kill -0 "$(<"$STATE/forward.pid")"; }

start_forward() {
  stop_forward
  : >"$STATE/forward.log"
  install -m 600 /dev/null "$STATE/connect.txt" # It will hold the token.
  set -m # In a process group of its own, it outlives a Ctrl-C in this terminal.
  nohup hybridrag connect demo --port "$PORT" </dev/null >"$STATE/connect.txt" 2>"$STATE/forward.log" &
  set +m
  echo $! >"$STATE/forward.pid"
  wait_for forward_has_settled
  grep -q Forwarding "$STATE/forward.log" ||
    die "MCP is not forwarded (HYBRIDRAG_PORT chooses the port). $(tail -n 1 "$STATE/forward.log")"
}
