"""Opening images."""

import io
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fewlabel.arrays import Array, Floats
from fewlabel.errors import counted, listing
from fewlabel.tables import heif

if TYPE_CHECKING:
    from PIL.Image import Image

SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff", ".avif", ".ppm", ".pgm"}
SUFFIXES |= {".heic", ".heif", ".hif"}
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "AVIF", "HEIF", "PPM")
MOST_PIXELS = 170_000_000
LIGHT_SHADE = 220
THUMBNAIL_SIDE = 6
THUMBNAIL_TOLERANCE = 3  # The mean difference, out of 255, that shrinking to a third and JPEG compression leave.


def are_there(folder: Path, paths: Sequence[str]) -> bool:
    """Say whether any of a sample of these files is in the folder."""
    paths = list(filter(None, paths))
    return any((folder / as_path(path)).is_file() for path in paths[:: len(paths) // 100 + 1])


def as_path(cell: str) -> str:
    """A table that was made on Windows has backslashes in its paths."""
    return cell.replace("\\", "/").replace("\0", "")


def unreadable_note(names: list[str]) -> str:
    reasons = f"damaged, missing or over {MOST_PIXELS:,} pixels"
    return f"Skipped {counted(len(names), 'image that is', 'images that are')} {reasons}: {listing(names, 20)}."


def as_jpeg(path: Path, side: int) -> bytes | None:
    """Encode the picture anew, at most `side` pixels wide and high, so that any format shows upright in a browser."""
    if not (picture := open_image(path, side)):
        return None
    scale = min(side / max(picture.size), 1)  # Pillow's `thumbnail` can shrink a thin strip to nothing.
    picture = picture.resize([max(round(length * scale), 1) for length in picture.size], reducing_gap=2)
    data = io.BytesIO()
    picture.save(data, "JPEG", quality=92)
    return data.getvalue()


def thumbnail(path: Path) -> bytes | None:
    """Return a few pixels that stay nearly the same when the picture is resized or saved again."""
    from PIL.Image import Resampling

    if not (picture := open_image(path, 16 * THUMBNAIL_SIDE)):
        return None
    return picture.resize((THUMBNAIL_SIDE, THUMBNAIL_SIDE), Resampling.BILINEAR).tobytes()


def look_alike(one: bytes | None, other: bytes | None) -> bool:
    if not one or not other:
        return False
    return sum(abs(a - b) for a, b in zip(one, other, strict=True)) <= THUMBNAIL_TOLERANCE * len(one)


def open_image(path: Path, least_side: int) -> Image | None:
    """Open the picture upright, in RGB, on a ground that shows it. A large JPEG is decoded at a reduced size."""
    from PIL import Image, ImageOps

    formats = _usable_formats()
    # Pillow warns of odd metadata, which does no harm, and of large pictures, for which we have MOST_PIXELS.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    try:
        if heif.would_crash_decoder(path):
            return None
        with Image.open(path, formats=formats) as image:
            if image.width * image.height > MOST_PIXELS:
                return None
            image.draft("RGB", (least_side, least_side))
            image.load()
            with suppress(Exception):  # Faulty EXIF data is no reason to lose a picture.
                ImageOps.exif_transpose(image, in_place=True)
            return _in_rgb(image)
    except Exception:  # The decoders raise errors of almost any type on a damaged file.
        return None


@cache
def _usable_formats() -> list[str]:
    from PIL import Image

    Image.init()
    heif.register()
    return [name for name in FORMATS if name in Image.OPEN]


def _in_rgb(image: Image) -> Image:
    from PIL import Image

    if image.mode.startswith(("I", "F")):  # A plain conversion would clip more than 8 bits to white.
        image = Image.fromarray(_shades(np.asarray(image.convert("F"))))
    if image.has_transparency_data:
        image = image.convert("RGBA")
        ground = "black" if _is_light(image) else "white"
        image = Image.alpha_composite(Image.new("RGBA", image.size, ground), image)
    return image.convert("RGB")


def _shades(values: Floats) -> Array:
    """Scale to 8 bits, from 0 or the lowest negative value up to the highest finite one. A NaN becomes black."""
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    second_lowest = float(finite.min(initial=high, where=finite > low))
    if 0 < high - second_lowest < second_lowest - low:  # A value far below all others, such as -9999, marks a gap.
        low = second_lowest
    low = min(low, 0)
    with np.errstate(invalid="ignore"):  # Some kinds of NaN signal when they are converted.
        shades = np.nan_to_num(values.astype(float), copy=False, nan=low).clip(low, high)
    shades -= low
    shades *= 255 / (high - low or 1)
    return np.asarray(shades.astype(np.float32), np.uint8)


def _is_light(image: Image) -> bool:
    """Say whether nearly all that is drawn is so light that it would vanish on white."""
    shades = image.convert("L").histogram(mask=image.getchannel("A").point(lambda alpha: 255 * (alpha > 32)))
    return sum(shades[LIGHT_SHADE:]) > 0.9 * sum(shades)
