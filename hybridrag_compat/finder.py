"""Lets Python import what the table lists."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from hybridrag_compat.table import MOVED_MODULES, MOVED_NAMES


def install() -> None:
    if not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Finder())


def _locate(module: str, name: str) -> tuple[ModuleType, str]:
    """Today's module and name."""
    if place := MOVED_NAMES.get(module, {}).get(name):
        home, _, renamed = place.partition(":")
        return import_module(home), renamed or name
    for home in () if name.startswith("__") else MOVED_MODULES.get(module, ()):
        if hasattr(found := import_module(home), name):
            return found, name
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


class _ReleasedModule(ModuleType):
    """A module that also has the names it lost. A constant that is set here is also set where it is read."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        vars(self)["_replaced"] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(*_locate(self.__name__, name))

    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name, value)
        with suppress(AttributeError):
            home, current = _locate(self.__name__, name)
            self._replaced.setdefault(name, getattr(home, current))
            setattr(home, current, value)

    def __delattr__(self, name: str) -> None:
        """This is how `mock.patch` and pytest undo a patch."""
        super().__delattr__(name)
        if name in self._replaced:
            setattr(*_locate(self.__name__, name), self._replaced.pop(name))

    def __dir__(self) -> list[str]:
        homes = [self, *map(import_module, MOVED_MODULES.get(self.__name__, ()))]
        return sorted({*MOVED_NAMES.get(self.__name__, ()), *(name for home in homes for name in vars(home))})

    @property
    def __all__(self) -> list[str]:
        return vars(self).get("__all__") or [name for name in dir(self) if not name.startswith("_")]


class _Finder(MetaPathFinder, Loader):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in MOVED_MODULES:
            return ModuleSpec(name, self)
        if name in MOVED_NAMES and (spec := PathFinder.find_spec(name, path)):
            # The module is still there, so its own loader runs it.
            spec.loader.create_module = self.create_module  # type: ignore[union-attr, method-assign]
            return spec
        return None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _ReleasedModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """A moved module has no code of its own."""
