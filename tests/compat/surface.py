"""What the installed packages offer to programs, one line each. Run it at a release to extend released.txt.

A line is a name, then its parameters: `=` follows an optional one, and `*` precedes one that needs its name.
"""

import ast
import inspect
import pkgutil
import sys
from importlib import import_module
from unittest.mock import MagicMock, patch

PACKAGES = ("hybridrag", "hybridrag_operator", "hybridrag_mcp", "hybridrag_cli")
HEAVY = ("torch", "transformers", "onnxruntime", "onnxruntime.quantization")
"""The extra `pack`, which the tests do not install."""


def parameters(value):
    """None for a value whose parameters are not the project's to choose."""
    if not (inspect.isfunction(value) or inspect.isclass(value)) or hasattr(value, "model_fields"):
        return None
    try:
        found = inspect.signature(value).parameters.values()
    except ValueError:
        return None
    return [
        f"{'*' if p.kind is p.KEYWORD_ONLY else ''}{p.name}{'' if p.default is p.empty else '='}"
        for p in found
        if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    ]


def members(value):
    own = [*vars(value), *getattr(value, "model_fields", ()), *getattr(value, "__dataclass_fields__", ())]
    return {name for name in own if not name.startswith(("_", "model_"))}


def without_torch():
    return patch.dict(sys.modules, {name: MagicMock() for name in HEAVY})


def _defined_in(module):
    for node in ast.parse(inspect.getsource(module)).body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            names = (name for name in ast.walk(node) if isinstance(name, ast.Name))
            yield from (
                name.id for name in names if isinstance(name.ctx, ast.Store) and name.id in vars(module)
            )
    yield from vars(module).get("__all__", ())


def python_names():
    for package in map(import_module, PACKAGES):
        found = pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        for module in [package, *(import_module(entry.name) for entry in found)]:
            for name in {name for name in _defined_in(module) if not name.startswith("_")}:
                value, place = getattr(module, name), f"{module.__name__}:{name}"
                yield place, parameters(value)
                for member in members(value) if inspect.isclass(value) else ():
                    yield f"{place}.{member}", parameters(vars(value).get(member))


def _fields(schema, path):
    for option in schema.get("enum", ()):
        yield f"{path}={option}"
    for name, child in schema.get("items", schema).get("properties", {}).items():
        yield f"{path}.{name}"
        yield from _fields(child, f"{path}.{name}")


def outer_names():
    """The resource's fields, the commands' options, the tools' arguments and results, and the routes."""
    import typer
    from hybridrag.client import Client
    from hybridrag.config import Config
    from hybridrag_mcp.app import App
    from hybridrag_operator.crd import crd

    from hybridrag_cli.main import commands

    for version in crd()["spec"]["versions"]:
        yield from _fields(version["schema"]["openAPIV3Schema"], f"resource/{version['name']}")
    for name, command in typer.main.get_command(commands).commands.items():
        yield f"command/{name}"
        flags = [flag for option in command.params for flag in option.opts if flag.startswith("-")]
        yield from (f"command/{name}/{flag}" for flag in flags)
    app = App(Client(Config(name="a", namespace="b", spec={"llm": {"url": "http://llm", "model": "m"}})))
    yield from (f"route{path}" for path in app.routes)
    for name, offer in app.calls.offers.items():
        yield from _fields(offer.tool.parameters, f"tool/{name}/arguments")
        yield from _fields(offer.tool.output_schema, f"tool/{name}/result")


if __name__ == "__main__":
    with without_torch():
        lines = [place if taken is None else f"{place}({' '.join(taken)})" for place, taken in python_names()]
        print(*sorted({*lines, *outer_names()}), sep="\n")
