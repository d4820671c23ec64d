"""A program written against a release finds all that it used. released.txt lists what releases offered."""

import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from testkit.cache import ROOT
from tests.compat import surface

RELEASED = Path(__file__).with_name("released.txt").read_text().splitlines()
IN_PYTHON = [line for line in RELEASED if line.startswith("hybridrag")]


def complaint(line):
    place, has_parameters, taken = line.removesuffix(")").partition("(")
    module, _, names = place.partition(":")
    name, _, member = names.partition(".")
    value = getattr(import_module(module), name, LookupError)
    if value is LookupError or (
        member and not hasattr(value, member) and member not in surface.members(value)
    ):
        return f"{place} is gone"
    if has_parameters and not accepts(
        surface.parameters(getattr(value, member) if member else value), taken.split()
    ):
        return f"{place} no longer takes ({taken})"
    return None


def accepts(now, released):
    """Whether every call that fitted the released parameters fits today's."""

    def by_position(parameters):
        return [parameter.rstrip("=") for parameter in parameters if not parameter.startswith("*")]

    def by_name(parameters, *, required=False):
        return {p.strip("*=") for p in parameters if not (required and p.endswith("="))}

    return (
        by_position(now)[: len(by_position(released))] == by_position(released)
        and by_name(released) <= by_name(now)
        and by_name(now, required=True) <= by_name(released, required=True)
    )


def test_every_released_python_name_is_there_and_takes_its_arguments():
    # In a process of its own, since the stand-ins for PyTorch must not outlive the test.
    program = """
from tests.compat import surface, test_released_names as test
with surface.without_torch():
    print(*filter(None, map(test.complaint, test.IN_PYTHON)), sep="\\n", end="")
"""
    assert len(IN_PYTHON) > 1000
    assert python(program) == ""


def test_every_released_field_option_tool_and_route_is_there():
    assert set(RELEASED) - set(IN_PYTHON) - set(surface.outer_names()) == set()


@pytest.mark.parametrize(
    "line",
    [
        "hybridrag.client:Gone",
        "hybridrag.client:Client.gone",
        "hybridrag.records:tag(value key)",
        "hybridrag.records:tag(key)",
        "hybridrag.records:tag(key value *more=)",
    ],
)
def test_a_break_would_be_noticed(line):
    assert complaint(line)


@pytest.mark.parametrize("module", ["hybridrag_operator.loop", "hybridrag_mcp.app", "hybridrag_cli.sync"])
def test_a_moved_module_can_be_a_programs_first_import(module):
    assert python(f"from {module} import *; import {module} as m; print(m.__name__, end='')") == module


def test_a_star_import_gives_the_names_that_left_a_module():
    assert (
        python("from hybridrag.passages import *; print(*next(split('Owls hunt.', 50)))")
        == "Owls hunt. None\n"
    )


def test_the_product_loads_no_adapter():
    program = """
import sys
from tests.compat import surface
with surface.without_torch():
    list(surface.python_names())
    print(sorted(name for name in sys.modules if name.startswith("hybridrag_compat.")), end="")
"""
    assert python(program) == "['hybridrag_compat.finder', 'hybridrag_compat.table']"


def python(program):
    return subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True)
