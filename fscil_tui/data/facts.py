"""What is known of each standard benchmark without reading it.

Each record is the `facts` of its `DataSource`. They stand here, so that a table need not import
the readers.
"""

from dataclasses import dataclass

from fscil_tui.data.protocol import Layout, ProtocolSizes

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class BenchmarkFacts:
    """A data set with a standard protocol.

    Attributes:
        title: Its name in papers.
        published: Whether papers report results on it.
        array_side: The height and width of its images, if they come as one array.
        largest_side: That of its largest photo, if they come as files and it is known.
        part_of_imagenet: Whether ImageNet weights have seen its classes.
    """

    title: str
    layout: Layout
    test_images: int
    mean: tuple[float, float, float] = IMAGENET_MEAN
    std: tuple[float, float, float] = IMAGENET_STD
    published: bool = True
    array_side: int | None = None
    largest_side: int | None = None
    part_of_imagenet: bool = False

    @property
    def sizes(self) -> ProtocolSizes:
        layout = self.layout
        novel = layout.classes - layout.base_classes
        return ProtocolSizes(layout.base_classes, novel, layout.way, layout.shot, self.test_images)


BENCHMARKS = {
    "cifar100": BenchmarkFacts(
        "CIFAR-100",
        Layout(base_classes=60, way=5, shot=5, classes=100),
        test_images=10_000,
        mean=(0.507, 0.487, 0.441),
        std=(0.267, 0.256, 0.276),
        array_side=32,
    ),
    "mini_imagenet": BenchmarkFacts(
        "miniImageNet",
        Layout(base_classes=60, way=5, shot=5, classes=100),
        test_images=10_000,
        part_of_imagenet=True,
    ),
    "cub200": BenchmarkFacts(
        "CUB-200",
        Layout(base_classes=100, way=10, shot=5, classes=200),
        test_images=5_794,
        largest_side=500,
    ),
    "imagenet_r": BenchmarkFacts(
        "ImageNet-R", Layout(base_classes=100, way=10, shot=5, classes=200), test_images=6_000
    ),
    "digits": BenchmarkFacts(
        "digits",
        Layout(base_classes=6, way=2, shot=5, classes=10),
        test_images=500,
        mean=(0.305, 0.305, 0.305),
        std=(0.376, 0.376, 0.376),
        published=False,
        array_side=8,
    ),
}
PUBLISHED_BENCHMARKS = [name for name, facts in BENCHMARKS.items() if facts.published]


def facts_of(label: str) -> BenchmarkFacts | None:
    """The facts of the benchmark that a label starts with, such as `cub200 (validation)`."""
    return BENCHMARKS.get(_name_in(label))


def dataset_title(label: str) -> str:
    """The label, with a benchmark's name as papers write it."""
    facts = facts_of(label)
    return label.replace(_name_in(label), facts.title, 1) if facts else label


def _name_in(label: str) -> str:
    return label.replace("+", " ").partition(" ")[0]
