"""Imports optional libraries."""

import importlib
from types import ModuleType


def import_extra(module: str, extra: str, job: str = "this") -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(f"{job} needs {module.partition('.')[0]}: install mmlvision[{extra}] ({error})") from error
