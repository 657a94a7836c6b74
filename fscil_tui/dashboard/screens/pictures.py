import asyncio
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from fscil_tui.dashboard.closing import when_done
from fscil_tui.dashboard.screens.base import BACK, BaseScreen
from fscil_tui.dashboard.widgets.gallery import SIDES, Gallery, Group, Picture
from fscil_tui.errors import InputError, RunError

if TYPE_CHECKING:
    from fscil_tui.inference.mistakes import Review
    from fscil_tui.inference.sources import Source

MOST_SHOTS, MOST_MISTAKES = 5, 30
KEPT_SIDE = 4 * max(SIDES)


class PicturesScreen(BaseScreen):
    """A gallery of the shots and mistakes of a class or a confused pair, read in the background."""

    HEADING = "Pictures"
    BINDINGS: ClassVar[list[BindingType]] = [BACK]

    def __init__(self, reference: str, name: str, taken_for: str | None = None) -> None:
        super().__init__()
        self._reference, self._class, self._taken_for = reference, name, taken_for
        self.gallery = Gallery()

    def body(self) -> ComposeResult:
        yield self.gallery

    def on_mount(self) -> None:
        pair = "" if self._taken_for is None else f", taken for {self._taken_for}"
        self.set_subject(f"{self._reference}: {self._class}{pair}")
        self.gallery.show([Group("reading the images…")])
        when_done(self, partial(asyncio.to_thread, self._load_groups), self.gallery.show)

    def _load_groups(self) -> list[Group]:
        from fscil_tui.inference.mistakes import Review

        app = self.dashboard
        try:
            return self._groups(Review(app.store, self._reference, app.commands.data))
        except (InputError, RunError, OSError) as error:
            app.notify(str(error), severity="warning", timeout=12, markup=False)
            return [Group("no pictures")]

    def _groups(self, review: "Review") -> list[Group]:
        name, other = self._class, self._taken_for
        tested = review.details.confusion[review.label(name)].sum()
        wrong = (
            f"{review.count(name, other)} of its {tested} test images"
            if tested
            else "no test images"
        )
        mistakes = [
            _picture(review, each.source, f"→ {each.predicted}", f"margin {each.margin:.3f}")
            for each in review.mistakes(name, other, MOST_MISTAKES)
        ]
        groups = [_shots_group(review, name), Group(f"mistakes: {wrong}", mistakes)]
        if other is not None:
            return [*groups, _shots_group(review, other)]
        if count := review.count(predicted=name):
            false_positives = [
                _picture(review, each.source, each.true, f"margin {each.margin:.3f}")
                for each in review.mistakes(None, name, MOST_MISTAKES)
            ]
            groups.append(
                Group(f"other classes' images that were taken for it: {count}", false_positives)
            )
        return groups


def _shots_group(review: "Review", name: str) -> Group:
    shots = review.shots(name)
    is_novel = review.details.sessions[review.label(name)] > 0
    if is_novel:
        return Group(f"shots of {name}", [_picture(review, each) for each in shots])
    some = [_picture(review, each) for each in shots[:MOST_SHOTS]]
    return Group(f"first training images of {name}", some)


def _picture(review: "Review", source: "Source", *captions: str) -> Picture:
    image = review.finder.picture(source)
    if image is not None:
        image.thumbnail((KEPT_SIDE, KEPT_SIDE))
    return Picture(image, source.short_label, captions)
