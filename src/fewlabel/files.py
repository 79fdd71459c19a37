"""Writing a file so that a crash never leaves half of one."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from fewlabel.errors import FewlabelError

Place = str | PathLike[str]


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
