"""The benchmark's rows. Each module here has a `ROWS`, keyed by our workload's name in gpu/."""

import importlib
import pkgutil

from support import Row


def all_rows() -> dict[str, Row]:
    modules = (importlib.import_module(f"areas.{it.name}") for it in pkgutil.iter_modules(__path__))
    return {name: row for module in modules for name, row in module.ROWS.items()}
