"""Decoding of still images to upright, opaque sRGB."""

import struct

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms

from segue.core.errors import SegueError
from segue.media.image import read_image

P3_COLOR, SRGB_COLOR = (200, 120, 90), (213, 115, 83)
# The XYZ of Display P3's primaries, adapted to D50.
P3_PRIMARIES = {
    b"rXYZ": (0.5151, 0.2412, -0.0011),
    b"gXYZ": (0.2920, 0.6922, 0.0419),
    b"bXYZ": (0.1571, 0.0666, 0.7841),
}
ORIENTATION_TAG, ROTATE_CLOCKWISE = 0x0112, 6

pillow_heif.register_heif_opener()


def build_p3_profile():
    """Return sRGB's profile with other primaries: their white point and curve are equal."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    for tag, xyz in P3_PRIMARIES.items():
        (offset,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, offset + 8, *(round(65536 * value) for value in xyz))
    return bytes(profile)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".heic", ".tif", ".webp"])
def test_read_image_converts_icc_profile_to_srgb(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    Image.new("RGB", (64, 48), P3_COLOR).save(path, icc_profile=build_p3_profile())
    assert read_image(path)[20, 20] == pytest.approx(np.array(SRGB_COLOR), abs=3)


def test_read_image_converts_heic_color_tags_to_srgb(tmp_path):
    tags = {"color_primaries": 12, "transfer_characteristics": 13, "matrix_coefficients": 6}
    Image.new("RGB", (64, 48), P3_COLOR).save(tmp_path / "a.heic", save_nclx_profile=True, **tags)
    assert read_image(tmp_path / "a.heic")[20, 20] == pytest.approx(np.array(SRGB_COLOR), abs=3)


@pytest.mark.parametrize(
    ("mode", "suffix"), [("RGBA", ".png"), ("RGBA", ".webp"), ("RGB", ".jpg"), ("RGB", ".heic")]
)
def test_read_image_applies_exif_rotation(tmp_path, mode, suffix):
    image, exif = Image.new(mode, (64, 32), "black"), Image.Exif()
    image.paste("white", (0, 0, 16, 32))
    exif[ORIENTATION_TAG] = ROTATE_CLOCKWISE
    image.save(tmp_path / f"a{suffix}", exif=exif.tobytes())
    rgb = read_image(tmp_path / f"a{suffix}")
    assert rgb.shape == (64, 32, 3)
    assert rgb[:12].min() > 240 > 15 > rgb[20:].max()


@pytest.mark.parametrize(
    ("image", "options", "expected"),
    [
        (Image.new("RGBA", (8, 8), (9, 9, 9, 0)), {}, 255),
        (Image.new("LA", (8, 8), (55, 128)), {}, 155),
        (Image.new("P", (8, 8), 0), {"transparency": 0}, 255),
        (Image.new("RGB", (8, 8), (9, 9, 9)), {"transparency": (9, 9, 9)}, 255),
        (Image.new("I;16", (8, 8), 100 * 257), {}, 100),
        (Image.new("L", (8, 8), 100), {"icc_profile": b"damaged"}, 100),
    ],
)
def test_read_image_converts_every_png_mode_to_opaque_rgb(tmp_path, image, options, expected):
    image.save(tmp_path / "a.png", **options)
    assert read_image(tmp_path / "a.png") == pytest.approx(np.full((8, 8, 3), expected), abs=1)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".heic"])
def test_read_image_rejects_truncated_file(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8)).save(path)
    path.write_bytes(path.read_bytes()[:1500])
    with pytest.raises(SegueError, match="not an image"):
        read_image(path)
