"""What is known of a standard benchmark without reading it."""

from dataclasses import dataclass

from fscil_tui.data.protocol import Layout
from fscil_tui.setting import Tested

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class BenchmarkFacts:
    """The sizes, statistics and names of a data set with a standard protocol.

    Attributes:
        title: Its name in papers.
        protocol_from: The published rows to cite for its protocol; empty if no paper reports on it.
        array_side: The height and width of its images, if they come as one array.
        largest_side: The longest side among its photos, if they come as files and it is known.
        part_of_imagenet: Whether ImageNet weights have seen its classes.
        other_names: What papers call it, besides its title.
    """

    title: str
    layout: Layout
    test_images: int
    protocol_from: tuple[str, ...] = ()
    mean: tuple[float, float, float] = IMAGENET_MEAN
    std: tuple[float, float, float] = IMAGENET_STD
    array_side: int | None = None
    largest_side: int | None = None
    part_of_imagenet: bool = False
    other_names: tuple[str, ...] = ()

    def has_sizes_of(self, tested: Tested) -> bool:
        """Say whether a result has this benchmark's base classes, way, shots and test size."""
        layout = self.layout
        novel = layout.classes - layout.base_classes
        sizes = (layout.base_classes, layout.way, (layout.shot,) * novel, self.test_images)
        found = (tested.base_classes, tested.way, tested.shots, tested.test_images)
        return bool(tested.ways) and sizes == found
