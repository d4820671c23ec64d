# shellcheck shell=bash disable=SC2034
TITLE="Ollama's models"
NEEDS=(programs weights)
INPUTS=("$ROOT/dev/parts/models.py")

install_part() { PYTHONPATH=$ROOT python "$ROOT/dev/parts/models.py" create; }
