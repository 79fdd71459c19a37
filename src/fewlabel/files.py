"""Writing a file so that a crash never leaves half of one."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any

from fewlabel.errors import FewlabelError

Place = str | PathLike[str]
SPARE_BYTES = 2**29  # The word index and uploads leave this much of the disk free, so that answers can still be saved.


@contextmanager
def replacing(path: Path, exclusive: bool = False) -> Iterator[Path]:
    """Yield a draft path, which becomes `path` if the block succeeds. If `exclusive`, `path` must be new."""
    if not path.parent.is_dir():
        raise FewlabelError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    if path.is_dir():
        raise FewlabelError(f"Cannot write {path}: it is a folder. Give a file name.")
    if path.exists() and not path.is_file():  # A pipe or a device cannot be replaced.
        yield path
        return
    path = path.resolve()
    draft = path.with_name(f".{secrets.token_hex(6)}{path.suffix}")
    try:
        yield draft
        if path.exists():
            if exclusive:
                raise FewlabelError(f"{path} exists already. Choose another name.")
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_note(path: Path, note: dict[str, Any]) -> None:
    """Keep something that can be worked out again, so a disk that refuses it does no harm."""
    with suppress(OSError, FewlabelError), replacing(path) as draft:
        draft.write_text(json.dumps(note))


def read_note(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(path.read_bytes()))
    return {}
