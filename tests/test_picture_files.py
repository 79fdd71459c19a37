"""Picture files of every format, whole and damaged."""

import io
import random
import shutil
import time
from pathlib import Path

import httpx
import numpy as np
import pytest
from PIL import Image

from fewlabel import Project
from fewlabel.tables.images import as_jpeg, open_image
from fewlabel.web.live import Live
from fewlabel.web.server import Server

SAMPLES = Path(__file__).parent / "samples"  # Its photos are 128 by 64 pixels, red on the left and blue on the right.
RED, BLUE = pytest.approx((220, 30, 30), abs=6), pytest.approx((30, 30, 220), abs=6)
KINDS = {
    "jpeg": ("RGB", {}),
    "progressive.jpeg": ("CMYK", {"progressive": True}),
    "png": ("RGBA", {}),
    "palette.png": ("P", {"transparency": 0}),
    "deep.png": ("I;16", {}),
    "webp": ("RGBA", {}),
    "bmp": ("P", {}),
    "gif": ("P", {}),
    "tiff": ("F", {}),
    "packed.tiff": ("RGB", {"compression": "tiff_lzw"}),
    "avif": ("RGBA", {}),
    "ppm": ("RGB", {}),
}


def file_of(kind):
    if kind.endswith("heic"):
        return (SAMPLES / kind).read_bytes()
    (mode, options), data, exif = KINDS[kind], io.BytesIO(), Image.Exif()
    exif.update({0x0112: 6, 0x010F: "maker", 0x011A: 72.0})
    pixels = Image.fromarray(np.random.default_rng(0).integers(0, 256, (12, 16), np.uint8))
    pixels.convert(mode).save(data, kind.split(".")[-1], exif=exif, **options)
    return data.getvalue()


@pytest.mark.parametrize("brand", [b"heic", b"mif1"])
def test_a_heic_photo_is_turned_upright_once(brand, tmp_path):
    """Like a phone's, this file states its quarter turn both in the container and in the EXIF data."""
    data = file_of("turned.heic")
    (path := tmp_path / "a.heic").write_bytes(data[:8] + brand + data[12:])
    picture = open_image(path, 256)
    assert (picture.size, picture.getpixel((32, 10)), picture.getpixel((32, 118))) == ((64, 128), RED, BLUE)


def test_heic_photos_of_ten_bits_keep_their_shades():
    colour, grey = (open_image(SAMPLES / name, 256) for name in ("ten-bit.heic", "grey.heic"))
    assert (colour.getpixel((10, 32)), colour.getpixel((118, 32))) == (RED, BLUE)
    assert (grey.getpixel((10, 32))[0], grey.getpixel((118, 32))[0]) == pytest.approx((255, 35), abs=8)


def test_init_takes_heic_photos_and_names_a_damaged_avif(cli, pictures):
    for name in ("a.HEIC", "b.heif", "c.hif"):
        shutil.copy(SAMPLES / "turned.heic", pictures / name)
    (pictures / "broken.avif").write_bytes(file_of("avif").replace(b"av01", b"av00"))
    messages = cli("init", "job", pictures, "--encoder", "pixels").err
    assert "21 items" in messages
    assert "'broken.avif'." in messages


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kind", [*KINDS, "turned.heic", "ten-bit.heic"])
def test_a_cut_or_scrambled_file_is_a_picture_or_nothing(kind, tmp_path):
    data, path, rng = file_of(kind), tmp_path / "picture", random.Random(0)
    path.write_bytes(data)
    assert open_image(path, 8)
    for attempt in range(200):
        damaged = bytearray(data if attempt % 4 else data[: rng.randrange(1, len(data))])
        for _ in range(rng.choice([1, 3, 10]) if attempt % 4 else 0):
            damaged[rng.randrange(len(damaged))] = rng.randrange(256)
        path.write_bytes(damaged)
        assert (picture := open_image(path, 8)) is None or picture.mode == "RGB"


def test_a_heic_photo_with_a_scrambled_list_of_parts_does_not_end_the_process(tmp_path):
    (path := tmp_path / "a.heic").write_bytes(file_of("turned.heic").replace(b"Exif", b"Exi\xe2", 1))
    assert open_image(path, 8) is None


def test_a_thin_strip_can_be_shown(tmp_path):
    Image.new("RGB", (4000, 2)).save(tmp_path / "a.png")
    assert Image.open(io.BytesIO(as_jpeg(tmp_path / "a.png", 320))).size == (320, 1)


def test_a_photo_with_a_faulty_exif_entry_is_still_read_upright(tmp_path):
    maker_as_resolution = file_of("jpeg").replace(b"\x01\x0f\x00\x02", b"\x01\x1b\x00\x02")
    (path := tmp_path / "a.jpg").write_bytes(maker_as_resolution)
    assert open_image(path, 256).size == (12, 16)


@pytest.mark.parametrize(
    ("values", "shades"),
    [
        ([1, 2, 4], [63, 127, 255]),
        ([1, np.nan, 4], [63, 0, 255]),
        ([np.nan, 1, 4], [0, 63, 255]),
        ([-np.inf, 1, 4, np.inf], [0, 63, 255, 255]),
        ([-5, -4, -1], [0, 63, 255]),
        ([-1, 0, 3], [0, 63, 255]),
        ([-9999, 1, 2, 4], [0, 63, 127, 255]),
        ([-3e38, 0, 3e38], [0, 127, 255]),
        ([1e-20, 4e-20], [63, 255]),
        ([np.nan, np.nan], [0, 0]),
        ([0, 0], [0, 0]),
    ],
)
def test_a_float_picture_is_scaled_by_its_finite_range(values, shades, tmp_path):
    Image.fromarray(np.array([values], np.float32)).save(tmp_path / "a.tif")
    assert np.asarray(open_image(tmp_path / "a.tif", 8))[0, :, 0].tolist() == shades


@pytest.fixture
def unread(pictures, tmp_path):
    """A project as `fewlabel label` makes it, with two damaged pictures that nothing has looked at yet."""
    (pictures / "red" / "0.png").write_bytes(b"not a picture")
    (pictures / "blue" / "cut.jpg").write_bytes(file_of("jpeg")[:-40])
    return Project.for_source(pictures, tmp_path / "job", encoder="pixels")


def test_the_page_asks_about_no_damaged_picture_even_before_the_encoding(unread):
    live = Live(unread.folder)
    first = live.hand_out("tab", 10, [])
    asked = {item.id for item in live.file.items.at(first + live.hand_out("tab", 100, first))}
    assert (len(first), len(asked), live.encoded) == (10, 17, 0)
    assert not asked & {"red/0.png", "blue/cut.jpg"}


def test_label_names_the_damaged_pictures_once_each_time_it_opens(unread, monkeypatch):
    for _ in range(2):
        monkeypatch.setattr("fewlabel.progress.log.warning", (warnings := []).append)
        with Server(unread.folder, port=0) as server:
            deadline = time.monotonic() + 30
            while not warnings and time.monotonic() < deadline:
                time.sleep(0.05)
            state = httpx.get(f"{server.url}api/state", trust_env=False).json()
        assert state["unreadable"] == {"count": 2, "ids": ["blue/cut.jpg", "red/0.png"]}
        assert [warning.split(": ")[1] for warning in warnings] == ["'blue/cut.jpg', 'red/0.png'."]
