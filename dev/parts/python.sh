# shellcheck shell=bash disable=SC2034
TITLE="the Python environment"
INPUTS=("$ROOT/requirements/dev.txt" "$ROOT/pyproject.toml")
STAMP=$VENV/stamp

check() {
  python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null ||
    die "python3 on PATH is missing or older than 3.11. Install Python 3.11 or later."
}

install_part() {
  if [[ ! -x $VENV/bin/uv ]]; then
    python3 -m venv "$VENV"
    "$VENV/bin/pip" install uv
  fi
  "$VENV/bin/uv" pip install --python "$VENV" --requirements "$ROOT/requirements/dev.txt"
  "$VENV/bin/uv" pip install --python "$VENV" --no-deps --editable "$ROOT"
}
