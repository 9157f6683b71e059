"""Still images: decoding to upright, opaque sRGB, and PNG output."""

import io
import warnings
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

import cv2
import numpy as np

from segue.core.arrays import Array
from segue.core.errors import SegueError
from segue.core.files import PathLike, check_input, write_atomically
from segue.core.limits import MAX_IMAGE_BYTES, MAX_IMAGE_PIXELS, check_limit
from segue.media.color import convert_to_bt709

if TYPE_CHECKING:
    from PIL.Image import Image

# Pillow reads some other formats by running an external program.
_FORMATS = ("JPEG", "PNG", "HEIF", "AVIF", "WEBP", "TIFF", "BMP", "GIF", "JPEG2000", "PPM")
_BACKGROUND = "white"


def read_image(path: PathLike) -> Array:
    """Return uint8 sRGB [H, W, 3], rotated by its EXIF orientation and composited over white.

    Raises `SegueError` if the file is not an image, is corrupt, or exceeds a limit.
    """
    from PIL import Image, ImageOps

    _register_plugins()
    file = check_input(path)
    advice = "Use a smaller image."
    check_limit(file.stat().st_size, MAX_IMAGE_BYTES, f"The size of {file} in bytes", advice)
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(file, formats=_FORMATS) as image:
            description = f"The number of pixels in {file}"
            check_limit(image.width * image.height, MAX_IMAGE_PIXELS, description, advice)
            return _convert_to_srgb(ImageOps.exif_transpose(image))
    except Image.DecompressionBombError as error:
        message = f"{file} is over the limit of {MAX_IMAGE_PIXELS:,} pixels. {advice}"
        raise SegueError(message) from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        message = f"{file} is not an image that Segue can read. Save it as JPEG or PNG."
        raise SegueError(message) from error


def write_png(path: PathLike, rgb: Array) -> None:
    """Write uint8 `rgb` [H, W, 3]. Raises `SegueError` if `path` cannot be written."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(cv2.imencode(".png", rgb[..., ::-1])[1].tobytes())


@cache
def _register_plugins() -> None:
    import pillow_heif
    from PIL import Image

    pillow_heif.register_heif_opener()
    # Pillow's hard limit is twice this value. Its default rejects a phone's 200-megapixel photo.
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS or MAX_IMAGE_PIXELS, MAX_IMAGE_PIXELS)


def _convert_to_srgb(image: Image) -> Array:
    from PIL import Image, ImageCms

    info = image.info
    alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
    if image.mode.startswith("I") or image.mode == "F":  # Pillow would clip these at 255.
        scale = 255 if image.mode == "F" else 1 / 257
        image = Image.fromarray(np.rint(np.asarray(image) * scale).clip(0, 255).astype(np.uint8))
    opaque = image.convert({"L": "L", "LA": "L", "CMYK": "CMYK"}.get(image.mode, "RGB"))
    rgb = None
    if icc_profile := info.get("icc_profile"):
        # Viewers ignore a profile that is corrupt or is for another color space.
        with suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            rgb = ImageCms.profileToProfile(opaque, io.BytesIO(icc_profile), srgb, outputMode="RGB")
    elif tags := info.get("nclx_profile"):  # HEIC may have a video's color tags instead.
        primaries, transfer = tags["color_primaries"], tags["transfer_characteristics"]
        pixels = np.asarray(opaque.convert("RGB"))
        rgb = Image.fromarray(convert_to_bt709(pixels, primaries, transfer))
    rgb = rgb or opaque.convert("RGB")
    if alpha is not None:
        rgb = Image.composite(rgb, Image.new("RGB", rgb.size, _BACKGROUND), alpha)
    return np.array(rgb)
