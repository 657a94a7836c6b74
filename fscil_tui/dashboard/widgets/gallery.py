"""Groups of small pictures with captions, drawn in half blocks so that any terminal shows them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from rich.color import Color
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from fscil_tui.dashboard.widgets.heat_map import SHADES

SIDES = (14, 18, 24, 32, 40, 48)  # of a picture, in cells across and half cells down
GAP = 1
Line = Callable[[], list[Segment]]


@dataclass(frozen=True)
class Picture:
    """An image with its name and captions. The image is None if it was not found."""

    image: Image.Image | None
    name: str
    captions: Sequence[str] = ()


@dataclass(frozen=True)
class Group:
    title: str
    pictures: list[Picture] = field(default_factory=list)


class Gallery(ScrollView, can_focus=True):
    """A scrolling view of groups of pictures, which + and - resize."""

    DEFAULT_CSS = """
    Gallery { height: 1fr; padding: 0 0 0 1; overflow: hidden scroll; scrollbar-size-vertical: 1; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("plus,equals_sign", "zoom(1)", "Larger", key_display="+"),
        Binding("minus", "zoom(-1)", "Smaller"),
        Binding("k", "scroll_up", "Up", show=False),
        Binding("j", "scroll_down", "Down", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.groups: Sequence[Group] = []
        self._lines: list[Line] = []  # each is drawn when it first comes into view
        self._zoom = 0

    def show(self, groups: Sequence[Group]) -> None:
        self.groups = groups
        self._lines = [cache(line) for group in groups for line in self._lines_of(group)]
        self.virtual_size = Size(0, len(self._lines))
        self.refresh()

    def on_resize(self) -> None:
        self.show(self.groups)

    def action_zoom(self, steps: int) -> None:
        if 0 <= self._default_level() + self._zoom + steps < len(SIDES):
            self._zoom += steps
            self.show(self.groups)

    def render_line(self, y: int) -> Strip:
        index = self.scroll_offset.y + y
        strip = Strip(self._lines[index]() if index < len(self._lines) else [])
        return strip.adjust_cell_length(self.size.width, Style()).apply_style(self.rich_style)

    def _default_level(self) -> int:
        """Return the index of the largest side at which five shots fit a row, and two rows fit."""
        most = min(self.scrollable_content_region.width // 5 - GAP, self.size.height - 6)
        return max(0, sum(side <= most for side in SIDES) - 1)

    def _lines_of(self, group: Group) -> Iterator[Line]:
        width = self.scrollable_content_region.width
        side = SIDES[max(0, min(self._default_level() + self._zoom, len(SIDES) - 1))]
        across = max(1, (width + GAP) // (side + GAP))
        yield partial(_text_segments, [group.title], width, Style(bold=True))
        for start in range(0, len(group.pictures), across):
            row = group.pictures[start : start + across]
            pixels = [_pixels(picture.image, side) for picture in row]
            for top in range(0, side, 2):
                yield partial(self._pixel_line, pixels, top, side)
            for number in range(max(len(picture.captions) for picture in row)):
                captions = [picture.captions[number] for picture in row]
                yield partial(_text_segments, captions, side, Style())
            # Files' names often differ only at the end.
            names = [p.name if len(p.name) <= side else f"…{p.name[1 - side :]}" for p in row]
            yield partial(_text_segments, names, side, Style(dim=True))
        yield list

    def _pixel_line(
        self, pictures: list[NDArray[np.uint8] | None], top: int, side: int
    ) -> list[Segment]:
        segments = []
        for pixels in pictures:
            if pixels is None:
                message = "not found" if top == side // 4 * 2 else ""
                segments += _text_segments([message.center(side)], side, Style(dim=True))
                continue
            pairs = zip(pixels[top].tolist(), pixels[top + 1].tolist(), strict=True)
            segments += [*(self._pixel_pair(*pair) for pair in pairs), Segment(" " * GAP, Style())]
        return segments

    def _pixel_pair(self, upper: list[int], lower: list[int]) -> Segment:
        if self.app.no_color:
            brightness = sum([*upper, *lower]) / (6 * 256)
            return Segment(SHADES[int(brightness * len(SHADES))], Style())
        return Segment("▀", Style.from_color(Color.from_rgb(*upper), Color.from_rgb(*lower)))


def _pixels(image: Image.Image | None, side: int) -> NDArray[np.uint8] | None:
    """Crop and resize the central square, since padding would leave too little of the subject."""
    if image is None:
        return None
    method = Image.Resampling.NEAREST if min(image.size) <= side else Image.Resampling.LANCZOS
    return np.asarray(ImageOps.fit(image, (side, side), method))


def _text_segments(texts: Sequence[str], width: int, style: Style) -> list[Segment]:
    segments = []
    for text in texts:
        cell = Text("".join(each if each.isprintable() else " " for each in text))
        cell.truncate(width, overflow="ellipsis", pad=True)
        segments.append(Segment(cell.plain + " " * GAP, style))
    return segments
