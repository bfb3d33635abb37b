"""The libraries that only some files need."""

from importlib import import_module
from types import ModuleType

from voirdire.errors import BadInput


def library(module: str, file: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise BadInput(f"{file} needs the extra `formats`. In voirdire's folder: pip install '.[formats]'") from None
