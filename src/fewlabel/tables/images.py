"""Opening images."""

import io
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from fewlabel.errors import listing

if TYPE_CHECKING:
    from PIL.Image import Image

SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff", ".avif", ".ppm", ".pgm"}
SUFFIXES |= {".heic"}  # These cannot be decoded, but a person must be told that they were left out.
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "AVIF", "PPM")
MOST_PIXELS = 170_000_000
LIGHT_SHADE = 220
THUMBNAIL_SIDE = 6
THUMBNAIL_TOLERANCE = 3  # The mean difference, out of 255, that shrinking to a third and JPEG compression leave.


def are_there(folder: Path, paths: Sequence[str]) -> bool:
    """Say whether any of a sample of these files is in the folder."""
    paths = list(filter(None, paths))
    # Unlike Path's method, this one does not fail on a cell that is too long to be a file's name.
    return any(os.path.isfile(folder / as_path(path)) for path in paths[:: len(paths) // 100 + 1])  # noqa: PTH113


def as_path(cell: str) -> str:
    """A table that was made on Windows has backslashes in its paths."""
    return cell.replace("\\", "/").replace("\0", "")


def unreadable_note(names: list[str]) -> str:
    reasons = f"damaged, missing or over {MOST_PIXELS:,} pixels"
    return f"Skipped {len(names):,} images that are {reasons}: {listing(names, 20)}."


def as_jpeg(path: Path, side: int) -> bytes | None:
    """Encode the picture anew, at most `side` pixels wide and high, so that any format shows upright in a browser."""
    if not (picture := open_image(path, side)):
        return None
    picture.thumbnail((side, side))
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


def open_image(path: Path, least_side: int) -> "Image | None":
    """Open the picture upright, in RGB, on a ground that shows it. A large JPEG is decoded at a reduced size."""
    from PIL import Image, ImageOps

    warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # We check MOST_PIXELS instead.
    Image.init()
    try:
        with Image.open(path, formats=[name for name in FORMATS if name in Image.OPEN]) as file:
            if file.width * file.height > MOST_PIXELS:
                return None
            file.draft("RGB", (least_side, least_side))
            image = ImageOps.exif_transpose(file)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    if image.mode.startswith(("I", "F")):  # A plain conversion would clip more than 8 bits to white.
        image = image.convert("F")
        brightest = max(float(image.getextrema()[1]), 1e-9)  # type: ignore[arg-type]
        image = image.point(lambda value: value * (255 / brightest))
    if image.has_transparency_data:
        image = image.convert("RGBA")
        ground = "black" if _is_light(image) else "white"
        image = Image.alpha_composite(Image.new("RGBA", image.size, ground), image)
    return image.convert("RGB")


def _is_light(image: "Image") -> bool:
    """Say whether nearly all that is drawn is so light that it would vanish on white."""
    shades = image.convert("L").histogram(mask=image.getchannel("A").point(lambda alpha: 255 * (alpha > 32)))
    return sum(shades[LIGHT_SHADE:]) > 0.9 * sum(shades)
