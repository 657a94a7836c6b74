"""Wrong test images on one page, each with its true and its predicted class."""

import io
import logging
from functools import cache
from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFont, ImageOps
from PIL.PngImagePlugin import PngInfo

from fscil_tui.errors import InputError
from fscil_tui.files import STAMP, is_stamped, output_file, write_output
from fscil_tui.inference.mistakes import Mistake, Review

logger = logging.getLogger(__name__)

FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".pdf": "PDF"}
USUAL_PICTURES, MOST_PICTURES = 60, 1000
COLUMNS = 6
WIDTH, HEIGHT, GAP, LINE = 220, 176, 12, 16  # in pixels: a picture, around it, a line of text
TRUE, PREDICTED, QUIET, BLANK = "#14602c", "#b3261e", "#555555", "#eeeeee"


def write_sheet(
    review: Review,
    path: Path,
    true: str | None,
    predicted: str | None,
    limit: int | None,
    *,
    force: bool = False,
) -> None:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"{path}: the sheet's name should end in {', '.join(FORMATS)}")
    target = output_file(path, force=force, is_ours=is_stamped(path))
    if limit is not None and limit > MOST_PICTURES:
        raise InputError(f"a sheet holds at most {MOST_PICTURES:,} pictures; lower the limit")
    mistakes = review.mistakes(true, predicted, USUAL_PICTURES if limit is None else limit)
    title = (
        f"{review.run.name}@{review.number}: {review.count():,} of {review.test_images:,} test "
        f"images are wrong. Shown: {len(mistakes):,}, with true class, prediction and margin"
    )
    columns = min(COLUMNS, max(len(mistakes), 3))  # at least as wide as the title
    rows, top = -(-len(mistakes) // columns), 2 * GAP + LINE
    across, down = WIDTH + GAP, HEIGHT + 4 + 3 * LINE + GAP
    sheet = Image.new("RGB", (GAP + columns * across, top + rows * down), "white")
    _draw_text(sheet, (GAP, GAP), title, "black", sheet.width - 2 * GAP)
    missing = 0
    for place, mistake in enumerate(mistakes):
        picture = review.finder.picture(mistake.source)
        missing += picture is None
        row, column = divmod(place, columns)
        _draw_mistake(sheet, GAP + column * across, top + row * down, mistake, picture)
    if missing:
        logger.warning("%d of the images were not found; if they have moved, give --data", missing)
    content, text = io.BytesIO(), PngInfo()
    text.add_text("Software", STAMP)
    # PNG, JPEG and PDF each take the stamp from one of these keywords.
    sheet.save(content, FORMATS[path.suffix.lower()], pnginfo=text, comment=STAMP, creator=STAMP)
    write_output(target, content.getvalue())


def _draw_mistake(
    sheet: Image.Image, x: int, y: int, mistake: Mistake, image: Image.Image | None
) -> None:
    if image is None:
        sheet.paste(BLANK, (x, y, x + WIDTH, y + HEIGHT))
        _draw_text(sheet, (x + GAP, y + GAP), "not found", QUIET, WIDTH)
    else:
        is_tiny = 2 * max(image.size) < HEIGHT  # its pixels stay sharp
        method = Image.Resampling.NEAREST if is_tiny else Image.Resampling.LANCZOS
        sheet.paste(ImageOps.pad(image, (WIDTH, HEIGHT), method, BLANK), (x, y))
    lines = [
        (mistake.true, TRUE),
        (f"→ {mistake.predicted}", PREDICTED),
        (f"{mistake.margin:.3f}  {mistake.source.short_label}", QUIET),
    ]
    for number, (text, colour) in enumerate(lines):
        _draw_text(sheet, (x, y + HEIGHT + 4 + number * LINE), text, colour, WIDTH)


def _draw_text(
    sheet: Image.Image, place: tuple[int, int], text: str, colour: str, width: int
) -> None:
    """Draw a line of text. A long one loses its middle, since file names differ at the end."""
    font, text = _font(), " ".join(text.split())
    kept, shown = len(text) // 2, text
    while font.getlength(shown) > width and kept > 1:
        kept -= 1
        shown = f"{text[:kept]}…{text[-kept:]}"
    ImageDraw.Draw(sheet).text(place, shown, colour, font)


@cache
def _font() -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), 12)
