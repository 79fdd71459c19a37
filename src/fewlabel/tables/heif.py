"""HEIC and HEIF photos, which pi-heif decodes for Pillow."""

import re
from pathlib import Path

# An entry in the file's list of parts has a size, a name, a version, flags and two numbers, and then its texts.
ENTRY = re.compile(rb"infe(?<=\0\0..infe)(?:\x03.{9}|.{8})", re.DOTALL)


def register() -> None:
    """The decoder turns a photo upright by itself and resets its EXIF orientation, so it is not turned twice."""
    from pi_heif import register_heif_opener

    register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


def would_crash_decoder(path: Path) -> bool:
    """Pi-heif 1.4 ends the whole process if the type of a part of the file is not valid UTF-8."""
    with path.open("rb") as file:
        data = file.read() if file.read(8).endswith(b"ftyp") else b""
    for entry in ENTRY.finditer(data):
        start = entry.start() - 4
        size = int.from_bytes(data[start : entry.start()])
        if "\ufffd" in data[entry.end() : start + size].decode(errors="replace"):
            return True
    return False
