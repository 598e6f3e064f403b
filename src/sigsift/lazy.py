"""Packages whose modules are imported on first use, so that no job waits for another's libraries."""

import importlib
from collections.abc import Callable
from typing import Any


def exports(
    package: str, homes: dict[str, str]
) -> tuple[list[str], Callable[[str], Any], Callable[[], list[str]]]:
    """A package's `__all__`, `__getattr__` and `__dir__`, from the module in it that has each name."""

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{package}.{homes[name]}"), name)

    return sorted(homes), find, lambda: sorted(homes)
