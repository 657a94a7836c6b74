"""From an image file to upright 8-bit RGB. Every image file that a network sees comes this way."""

import re
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError

from fscil_tui.errors import InputError
from fscil_tui.wording import printable

PixelRange = Sequence[float]  # the values that stand for black and for white

LARGEST_12_BIT, LARGEST_16_BIT = 2**12 - 1, 2**16 - 1
DARKEST_NEAR_WHITE = 192
DEEP = "more than 8 bits"
MOST_PIXELS = 2**28  # phones take photos of 200 million
HUGE = 2**26  # pixels; several threads with such an image each would exhaust the memory
_ONE_HUGE_IMAGE = threading.Lock()
# Pillow would take these for TIFFs, and read only their thumbnails.
CAMERA_RAW = (".arw", ".cr2", ".dng", ".nef", ".nrw", ".orf", ".pef", ".rw2", ".srw")

pillow_heif.register_heif_opener()
Image.init()
# Pillow only recognises these, or has another program run them.
FORMATS = [name for name in Image.ID if name not in ("BUFR", "EPS", "GRIB", "HDF5", "MPEG", "WMF")]
if Image.MAX_IMAGE_PIXELS:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MOST_PIXELS)


class UnreadableImageError(InputError):
    def __init__(self, file: Path, cause: str) -> None:
        super().__init__(f"{printable(file)} ({cause})")
        self.file, self.cause = file, cause

    def as_json(self) -> dict[str, str]:
        return {"path": printable(self.file), "cause": self.cause}


def read_image(file: Path | Image.Image, pixel_range: PixelRange | None = None) -> Image.Image:
    """Decode an image to upright RGB at its own size, or raise UnreadableImageError.

    `pixel_range` is `data.pixel_range`, and applies only to images of more than 8 bits. For those,
    the image's `info` has the key DEEP.
    """
    if isinstance(file, Image.Image):
        with _as_unreadable_image_error(Path(getattr(file, "filename", "") or "a PIL image")):
            return _to_opaque_rgb(_in_8_bits(ImageOps.exif_transpose(file), "", None, pixel_range))
    # Given a name, Pillow would map the file, and scramble some rotated TIFFs.
    with _as_unreadable_image_error(file), file.open("rb") as stream:
        image = Image.open(stream, formats=FORMATS)
        raw_mode, pixels = _raw_mode(image), image.width * image.height
        if pixels > MOST_PIXELS:
            raise ValueError(f"it has {pixels:,} pixels, and the limit is {MOST_PIXELS:,}")
        with _ONE_HUGE_IMAGE if pixels > HUGE else nullcontext():
            ImageOps.exif_transpose(image, in_place=True)
            return _to_opaque_rgb(_in_8_bits(image, raw_mode, stream, pixel_range))


def is_image(file: Path) -> bool:
    """Whether Pillow recognises the file by its header."""
    if file.suffix.lower() in CAMERA_RAW or not file.is_file():
        return False
    try:
        with file.open("rb") as stream:
            Image.open(stream, formats=FORMATS)
    except Image.DecompressionBombError:
        return True  # reading it will name the limit
    except Exception:  # each of Pillow's formats has its own way to say no
        return False
    return True


def stretched(image: Image.Image, height: int, width: int) -> NDArray[np.uint8]:
    return np.asarray(image.resize((width, height), Image.Resampling.BICUBIC))


@contextmanager
def _as_unreadable_image_error(file: Path) -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError:
        raise UnreadableImageError(file, "not an image in a format that Pillow reads") from None
    except FileNotFoundError:
        cause = "a broken link" if file.is_symlink() else "no such file"
        raise UnreadableImageError(file, cause) from None
    except Exception as error:  # a damaged image can raise nearly anything
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise UnreadableImageError(file, cause) from None


def _in_8_bits(
    image: Image.Image, raw_mode: str, stream: IO[bytes] | None, pixel_range: PixelRange | None
) -> Image.Image:
    if image.mode == "F" or image.mode.startswith("I"):
        values = np.asarray(image)
        if pixel_range is None and raw_mode == "I;12":  # a TIFF that states its 12 bits
            pixel_range = (0, LARGEST_12_BIT)
        grey = Image.fromarray(_scaled(values, pixel_range))
        if "transparency" in image.info:
            grey.putalpha(Image.fromarray(values != image.info["transparency"]))
        grey.info[DEEP] = True
        return grey
    if stream and re.fullmatch(r"(RGB[AX]?|LA);16[BLN]", raw_mode):
        # Pillow keeps the high byte of each value, which is right if all 16 bits are in use.
        pixels = np.array(image)
        values = pixels[..., :3].astype(np.uint16) << 8
        if pixel_range is not None or values.max() <= LARGEST_12_BIT:
            values |= _low_bytes(stream, raw_mode)
        pixels[..., :3] = _scaled(values, pixel_range)
        image = Image.fromarray(pixels)
        image.info[DEEP] = True
    return image


def _raw_mode(image: ImageFile.ImageFile) -> str:
    """Return Pillow's name for the file's pixel layout, such as RGB;16B."""
    arguments = image.tile[0].args if image.tile else None
    return str(arguments[0] if isinstance(arguments, tuple) and arguments else arguments)


def _low_bytes(stream: IO[bytes], raw_mode: str) -> NDArray[np.uint8]:
    """Read a 16-bit colour image's low bytes, by telling Pillow the opposite byte order."""
    is_big_endian = raw_mode.endswith("B") or (raw_mode.endswith("N") and sys.byteorder == "big")
    opposite, channels = raw_mode[:-1] + ("L" if is_big_endian else "B"), [0, 1, 2]
    if raw_mode == "LA;16B":  # it has no opposite, but its four bytes can be read as they are
        opposite, channels = "RGBA", [1, 1, 1]
    image = Image.open(stream)
    image.tile = [
        tile._replace(args=(opposite, *tile.args[1:]) if isinstance(tile.args, tuple) else opposite)
        for tile in image.tile
    ]
    return np.asarray(ImageOps.exif_transpose(image))[..., channels]


def _scaled(values: NDArray[Any], pixel_range: PixelRange | None) -> NDArray[np.uint8]:
    black, white = pixel_range or _infer_pixel_range(values)
    levels = (values.astype(np.float64) - black) * 256 / (white - black)
    return np.nan_to_num(levels).clip(0, 255).astype(np.uint8)


def _infer_pixel_range(values: NDArray[Any]) -> PixelRange:
    """Infer a standard range. One fitted to each image would change their relative brightness."""
    least, most = float(values.min()), float(values.max())
    if values.dtype.kind != "f":
        if least >= 0 and (most == 0 or LARGEST_12_BIT < most <= LARGEST_16_BIT):
            return 0, LARGEST_16_BIT
    elif least >= 0 and most <= 1:
        return 0, 1
    elif least >= 0 and 16 <= most < 256:
        return 0, 256
    raise ValueError(
        f"its values run from {least:g} to {most:g}, so its black and white are unclear; give "
        "them as data.pixel_range, such as [0,4095] for 12 bits or [0,65535] for 16"
    )


def _to_opaque_rgb(image: Image.Image) -> Image.Image:
    """Convert to RGB on a white background, or on black if all that is visible is near white."""
    if not image.has_transparency_data:
        return image if image.mode == "RGB" else image.convert("RGB")
    image = image.convert("RGBA")
    alpha = np.asarray(image.getchannel("A"))
    if alpha.min() == 255 or alpha.max() == 0:  # some programs leave an unused channel at 0
        return image.convert("RGB")
    on_white = _on_background(image, "white")
    if np.asarray(on_white).min() >= DARKEST_NEAR_WHITE:
        colours = np.asarray(image)[alpha > 0, :3]
        if colours.mean() >= DARKEST_NEAR_WHITE:  # not merely faint
            return _on_background(image, "black")
    return on_white


def _on_background(image: Image.Image, colour: str) -> Image.Image:
    return Image.alpha_composite(Image.new("RGBA", image.size, colour), image).convert("RGB")
