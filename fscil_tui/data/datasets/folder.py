"""The protocol on a user's own images."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeInt, model_validator

from fscil_tui.components import BudgetKey, ProtocolKey, When
from fscil_tui.data import protocol
from fscil_tui.data.benchmark import Benchmark
from fscil_tui.data.fetching.data_folders import DataFolders
from fscil_tui.data.images import class_folders
from fscil_tui.data.images.class_folders import AmbiguousLayoutError, ClassFolders, FilesByClass
from fscil_tui.data.images.file_benchmark import RESOLUTION, Catalog, Split
from fscil_tui.data.images.scanning import normalised, subfolders
from fscil_tui.data.protocol import USUAL_SHOT, USUAL_WAY
from fscil_tui.data.protocol.arranging import class_order
from fscil_tui.data.protocol.own_lists import listed_images, sessions_from_own_lists
from fscil_tui.data.source import ORDER, SHOT, WAY, BaseClasses, DataSource, PerSession
from fscil_tui.errors import InputError
from fscil_tui.wording import first_few, printable

BlackAndWhite = Annotated[list[float], Field(min_length=2, max_length=2)]
_WITH_SESSIONS = When.set("base_classes", "sessions_from")
_OWN_ORDER = When(
    "without data.session_lists", lambda data, _: data.sessions_from or not data.session_lists
)
_DRAWN_TESTS = When(
    "if there is no test folder or data.test_list",
    lambda data, _: not (data.test_folder or data.test_list),
)


class OwnImages(DataSource):
    """A folder with one folder for each class, or with a train/ and a test/ that have them."""

    path_keys: ClassVar[tuple[str, ...]] = ("root", "session_lists", "test_list")
    fingerprinted_keys: ClassVar[tuple[str, ...]] = ("split_rule", "class_depth", "unlisted")

    root: ProtocolKey[str | None] = Field(
        description="The folder of your images. A recipe may say null, to leave it to the command. "
        "An image has at most 268 million pixels, and hidden files are ignored."
    )
    base_classes: ProtocolKey[BaseClasses | None] = Field(
        default=None,
        description="The base session's classes: the first so many, or a list of their names. "
        "With null and no session_lists, all classes are base classes.",
    )
    way: Annotated[ProtocolKey[PerSession], _WITH_SESSIONS] = Field(
        default=USUAL_WAY, description=WAY
    )
    shot: Annotated[ProtocolKey[PerSession], _WITH_SESSIONS] = Field(
        default=USUAL_SHOT, description=SHOT
    )
    session_lists: ProtocolKey[str | None] = Field(
        default=None,
        description="Instead of base_classes: a folder with session_1.txt (the base session), "
        "session_2.txt and so on, one image a line.",
    )
    class_seed: Annotated[ProtocolKey[NonNegativeInt | None], _OWN_ORDER] = Field(
        default=None, description="Shuffle the classes with this seed; null sorts them by name."
    )
    class_order: ProtocolKey[list[str | int] | None] = Field(default=None, description=ORDER)
    unlisted: Annotated[ProtocolKey[Literal["base", "drop"] | None], When.set("session_lists")] = (
        Field(
            default=None,
            description="The classes that no session list names. base: they are the base session, "
            "and the lists are of the later ones. drop: they are left out. With null they are "
            "refused.",
        )
    )
    class_depth: ProtocolKey[int | None] = Field(
        default=None,
        ge=1,
        le=8,
        description="Where folders hold several folders of images: 1 if the outer ones are the "
        "classes, 2 if the inner ones are, and so on.",
    )
    test_list: ProtocolKey[str | None] = Field(
        default=None, description="A file that names the test images, one a line. The rest train."
    )
    split_seed: Annotated[ProtocolKey[NonNegativeInt], _DRAWN_TESTS] = Field(
        default=0, description="Draws the test images."
    )
    split_rule: Annotated[ProtocolKey[Literal["by_name", "shuffled"]], _DRAWN_TESTS] = Field(
        default="by_name",
        description="by_name: each image's name decides its side, so it stays there as the folder "
        "grows. shuffled: exactly test_fraction of each class, drawn anew after any change.",
    )
    test_fraction: Annotated[ProtocolKey[float], _DRAWN_TESTS] = Field(
        default=0.2,
        gt=0,
        lt=1,
        description="The share of each class that is tested on. Under by_name it is approximate, "
        "and a small class keeps one test image and the training images that it needs.",
    )
    resolution: BudgetKey[int] = Field(default=256, ge=8, le=2048, description=RESOLUTION)
    train_folder: ProtocolKey[str | None] = Field(
        default=None,
        description="The folder in root with the training classes, if not train/. With a full "
        "stop, the root's own folders are the classes, whatever they hold.",
    )
    test_folder: ProtocolKey[str | None] = Field(
        default=None, description="The folder in root with the test classes, if not test/ or val/."
    )
    pixel_range: ProtocolKey[BlackAndWhite | None] = Field(
        default=None,
        description="The values of black and white in images of more than 8 bits, such as "
        "[0, 4095]. With null, an image whose range is unclear is refused. Whole numbers count as "
        "16 bits if the largest is from 4,096 to 65,535 and some image exceeds a quarter of white. "
        "Floats may run from 0 to 1, or from 0 to 255 if the largest is at least 16.",
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.base_classes is not None and self.session_lists is not None:
            raise ValueError("give either data.base_classes or data.session_lists")
        if self.session_lists is not None and self.class_order is not None:
            raise ValueError("give either data.class_order or data.session_lists")
        if self.pixel_range is not None and self.pixel_range[0] >= self.pixel_range[1]:
            raise ValueError("data.pixel_range should be [black, white], with white the larger")
        for path in filter(None, (self.root, self.session_lists, self.test_list)):
            if printable(path) != path:  # a recipe, which is text, could not hold it
                raise ValueError(
                    f"the path {printable(path)} is not UTF-8; rename that folder, or link to it"
                )
        return self

    @property
    def title(self) -> str:
        return "folder" if self.root is None else f"folder:{Path(self.root).name}"

    def keep_copy(self, folders: DataFolders) -> None:
        """Do nothing, because the recipe itself says where the images are."""

    def read(self, folders: DataFolders) -> Benchmark:
        if self.root is None:
            raise InputError("add data.root=FOLDER, where FOLDER holds one folder for each class")
        root = Path(self.root)
        tree = self._scan(root)
        if notice := tree.passed_over.notice():
            folders.on_notice(notice)
        paths = (file for split in (tree.train, tree.test) for fs in split.values() for file in fs)
        name_of = {file: printable(normalised(file.relative_to(root).as_posix())) for file in paths}
        if self.test_list:
            _move_listed_to_test(tree, Path(self.test_list), name_of)
        if self.session_lists is None:
            names, base_count = self._class_order(list(tree.train))
            listed: dict[Path, int] = {}
        else:
            names, listed = sessions_from_own_lists(
                Path(self.session_lists), tree.train, name_of, self.unlisted
            )
            base_count = len(names)  # one image a class will do, as the lists settle the shots
        arrivals, shots = protocol.schedule(len(names), base_count, self.way, self.shot)
        needed = dict(zip(names, shots.clip(min=1).tolist(), strict=True))
        named = {f for f in listed if listed[f] != protocol.BASE or self.unlisted != "base"}
        by_class = (tree.train, tree.test) if tree.test else self._split(tree, needed, named)
        self._check_counts(needed, *by_class)
        train, test = (
            Split.of({name_of[file]: n for n, name in enumerate(names) for file in files[name]})
            for files in by_class
        )
        if listed:
            sessions = _listed_sessions(train, {name_of[file]: listed[file] for file in listed})
            origin = "from data.session_lists"
        else:
            sessions = protocol.draw_shots(train.labels, arrivals, shots, seed=0)
            origin = "drawn from your images"
        files = {name: file for file, name in name_of.items()}
        catalog = Catalog(root, files, names, train, sessions, test)
        benchmark = catalog.to_benchmark(self.name, self.resolution, folders, self.pixel_range)
        warnings = [*_unused_folder_warnings(tree), *tree.passed_over.warnings()]
        return replace(benchmark, shots_origin=origin, warnings=warnings)

    def planned_sessions(self) -> str:
        """Describe which classes come in which session, without decoding any image."""
        tree = self._scan(Path(str(self.root)))
        if self.session_lists or self.sessions_from:
            return f"{len(tree.train)} classes"
        names, base = self._class_order(list(tree.train))
        arrivals, shots = protocol.schedule(len(names), base, self.way, self.shot)
        photos = sum(len(tree.train[name]) for name in names[:base])
        lines = [f"base session: {base} classes, {photos:,} photos ({first_few(names[:base])})"]
        for session in range(1, arrivals.max() + 1):
            own = [name for name, each in zip(names, arrivals, strict=True) if each == session]
            shot = shots[arrivals == session][0]
            lines.append(f"session {session} of {arrivals.max()}: {shot}-shot ({first_few(own)})")
        return "\n".join(lines)

    def _scan(self, root: Path) -> ClassFolders:
        if not root.is_dir():
            raise InputError(f"data.root: {printable(root)} is not a folder")
        try:
            tree = class_folders.scan(
                root, self.train_folder, self.test_folder, depth=self.class_depth
            )
        except AmbiguousLayoutError as error:
            example = printable(error.example.relative_to(root).as_posix())
            raise InputError(
                f"{error}. For the outer ones, set data.class_depth=1, and for the inner ones, "
                "data.class_depth=2. If only one folder holds the classes, name it, as in "
                f"data.train_folder={example}, and any with their test images as data.test_folder"
            ) from None
        tested = {name for name, files in tree.test.items() if files or name not in tree.train}
        if tree.test and (unmatched := tree.train.keys() ^ tested):
            raise InputError(
                f"the training and the test folders in {printable(root)} should hold the same "
                f"classes, but only one of them has {first_few(sorted(unmatched), 10)}. Move those "
                "elsewhere, or name other folders as data.train_folder and data.test_folder"
            )
        return tree

    def _class_order(self, names: list[str]) -> tuple[list[str], int]:
        """Return the classes in the order they arrive, and how many are base classes."""
        if len(names) < 2:
            raise InputError(f"{self.root} has the one class {names[0]}; it needs at least two")
        base, seed = self.base_classes or len(names), self.class_order or self.class_seed
        order, base_count = class_order(names, base, seed, self.class_shuffle)
        return [names[label] for label in order], base_count

    def _split(
        self, tree: ClassFolders, needed: dict[str, int], kept_for_training: set[Path]
    ) -> tuple[FilesByClass, FilesByClass]:
        """Split each class into train and test by itself, so that adding one changes no other."""
        train, test = {}, {}
        for name in needed:
            files = tree.train[name]
            free = [file for file in files if file not in kept_for_training]
            if self.split_rule == "shuffled":
                random = np.random.default_rng([self.split_seed, *name.encode()])
                order, count = random.permutation(len(free)), round(self.test_fraction * len(files))
            else:
                keys = np.array([self._hash(name, f.relative_to(tree.folders[name])) for f in free])
                order = keys.argsort(kind="stable")
                count = min(int((keys < self.test_fraction).sum()), len(files) - needed[name])
            tested = {free[row] for row in order[: max(1, count)]}
            train[name] = [file for file in files if file not in tested]
            test[name] = [file for file in files if file in tested]
        return train, test

    def _hash(self, class_name: str, path: Path) -> float:
        """Hash an image's path to [0, 1), so that its format's suffix does not count."""
        name = printable(normalised(path.with_suffix("").as_posix()))
        digest = hashlib.sha256(f"{self.split_seed}/{class_name}/{name}".encode()).digest()
        return int.from_bytes(digest[:6]) / 2**48

    def _check_counts(
        self, needed: dict[str, int], train: FilesByClass, test: FilesByClass
    ) -> None:
        short = [
            f"{name}: {len(train[name])} to train on and {len(test[name])} to test; "
            f"it needs {count} and 1"
            for name, count in needed.items()
            if len(train[name]) < count or not test[name]
        ]
        if short:
            raise InputError(
                f"{self.root}: too few images in {len(short)} of the classes. Add some, or move "
                "those folders elsewhere:\n" + "\n".join(short[:10])
            )


def _move_listed_to_test(tree: ClassFolders, path: Path, name_of: dict[Path, str]) -> None:
    if tree.test:
        raise InputError("these images have test folders, so leave out data.test_list")
    tested = listed_images(path, name_of.values(), set(name_of.values()))
    for name, files in tree.train.items():
        tree.test[name] = [file for file in files if name_of[file] in tested]
        tree.train[name] = [file for file in files if name_of[file] not in tested]


def _unused_folder_warnings(tree: ClassFolders) -> list[str]:
    if not tree.unused:
        return []
    names = list(dict.fromkeys(printable(each.name) for each in tree.unused))
    listed, beside = first_few([f"{name}/" for name in names]), tree.unused[0].parent
    message = f"not used: {listed} in {printable(beside)}"
    labelled = [each for each in tree.unused if any(map(tree.train.get, _folder_names(each)))]
    if labelled:
        message += f". To test on such a folder, set data.test_folder={labelled[0].name}"
    return [message]


def _folder_names(folder: Path) -> list[str]:
    return [normalised(each.name) for each in subfolders(folder)]


def _listed_sessions(train: Split, listed: dict[str, int]) -> protocol.Ints:
    sessions = np.array([listed.get(name, protocol.SPARE) for name in train.names], dtype=np.int64)
    in_base_class = np.isin(train.labels, train.labels[sessions == protocol.BASE])
    return np.where(in_base_class & (sessions == protocol.SPARE), protocol.UNUSED, sessions)
