"""Converting dataclasses of arrays to and from flat dictionaries, which safetensors and NumPy store without pickle."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any, get_args, get_type_hints

import numpy as np

from fewlabel.arrays import Array

_hints: Any = cache(get_type_hints)


def flatten(record: Any, prefix: str = "") -> dict[str, Array]:
    flat: dict[str, Array] = {}
    for name in [field.name for field in fields(record) if field.metadata.get("stored", True)]:
        if is_dataclass(value := getattr(record, name)):
            flat |= flatten(value, f"{prefix}{name}.")
        elif isinstance(value, str):
            flat[prefix + name] = np.array(list(value.encode()), np.uint8)
        elif value is not None:
            flat[prefix + name] = np.asarray(value, order="C")
    return flat


def rebuild[Record](kind: type[Record], flat: Mapping[str, Array], prefix: str = "") -> Record:
    values: dict[str, Any] = {}
    for name, hint in _hints(kind).items():
        if inner := next((option for option in (hint, *get_args(hint)) if is_dataclass(option)), None):
            if any(key.startswith(f"{prefix}{name}.") for key in flat):
                values[name] = rebuild(inner, flat, f"{prefix}{name}.")  # type: ignore[arg-type]
        elif (value := flat.get(prefix + name)) is not None:
            values[name] = value.tobytes().decode() if hint is str else value if value.ndim else value.item()
    return kind(**values)
