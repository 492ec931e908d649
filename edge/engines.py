"""The two engines: the kernels, or for reference the libraries that the base install leaves out."""

import os
from importlib import import_module
from types import ModuleType
from typing import Literal, TypeAlias, get_args

from skerry.firmware_bridge.errors import SkerryError

Engine: TypeAlias = Literal["kernels", "reference"]


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a library that the base install leaves out."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxruntime reports to its makers unless this is set first.
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise SkerryError(
            f"{error.name} is not installed; in Skerry's checkout, run: pip install '.[{extra}]'"
        ) from error


def is_reference(engine: Engine) -> bool:
    if engine not in get_args(Engine):
        raise SkerryError(f"the engine must be 'kernels' or 'reference', not {engine!r}")
    return engine == "reference"
