"""The options of `eval`, and the features as those arrange them."""

from dataclasses import dataclass, replace

from fscil_tui.data.draws import Pools
from fscil_tui.data.protocol import BASE
from fscil_tui.data.validation import validation_split
from fscil_tui.errors import InputError
from fscil_tui.store.features import FeatureSet
from fscil_tui.wording import first_few

MAX_DRAWS = 10_000
HELD_OUT_SHARE = 1 / 3


@dataclass(frozen=True)
class EvalOptions:
    """How an evaluation departs from the run's own protocol. Each field is an `eval` option."""

    draws: int | None = None
    draw_seed: int = 0
    shuffle_classes: bool = False
    way: int | None = None
    shot: int | None = None
    validation: bool = False
    hold_out: int | None = None

    def __post_init__(self) -> None:
        for name, least in {"draws": 2, "draw_seed": 0, "way": 1, "shot": 1, "hold_out": 1}.items():
            value = getattr(self, name)
            if value is not None and (type(value) is not int or not least <= value < 2**32):
                raise InputError(
                    f"--{name.replace('_', '-')} should be a whole number from {least} to "
                    f"{MAX_DRAWS if name == 'draws' else 2**32 - 1:,}, not {value!r}"
                )
        if self.draws and self.draws > MAX_DRAWS:
            raise InputError(f"--draws {self.draws} is over the limit of {MAX_DRAWS:,}")
        if self.draws is None and (self.shuffle_classes or self.draw_seed):
            raise InputError("--shuffle-classes and --draw-seed need draws; add --draws 100")

    @property
    def on_validation(self) -> bool:
        return self.validation or self.hold_out is not None

    def words(self) -> list[str]:
        """The options as they are typed on the command line."""
        words = []
        for name, value in vars(self).items():
            option = f"--{name.replace('_', '-')}"
            if value is True:
                words.append(option)
            elif value:
                words += [option, str(value)]
        return words


@dataclass(frozen=True)
class EvalInputs:
    """The features to evaluate on, and the images that shots may be drawn from."""

    features: FeatureSet
    pools: Pools
    options: EvalOptions

    @classmethod
    def of(cls, features: FeatureSet, options: EvalOptions) -> "EvalInputs":
        """Raises if these features cannot serve the options."""
        if options.on_validation:
            features = _validation_features(features, options.hold_out)
        pools = features.pools(options.way, options.shot)
        if options.draws and not pools.ways:
            raise InputError(
                "--draws needs novel classes, and all of these are base classes; add --validation "
                "to hold some out"
            )
        if options.draws and not (pools.has_spares or options.shuffle_classes):
            raise InputError(
                "these features hold no spare images of the novel classes, so every draw would "
                "be the same. Give a smaller --shot, or cache some with data.spare_images"
            )
        if (options.draws or not pools.is_own) and (untested := features.untested_classes()):
            raise InputError(
                "--draws, --way and --shot need test images of every class, and there are none "
                f"of {first_few(untested)}"
            )
        return cls(features, pools, options)


def _validation_features(features: FeatureSet, hold_out: int | None) -> FeatureSet:
    """The validation protocol, which has neither the real novel classes nor the test images."""
    labels, sessions = features.train_labels, features.train_sessions
    base_classes = int(labels[sessions == BASE].max()) + 1
    split = validation_split(
        labels, sessions, hold_out or max(1, round(HELD_OUT_SHARE * base_classes))
    )
    return replace(
        features,
        class_names=features.class_names[: split.classes],
        standard_shots=True,
        train_sessions=split.train_sessions,
        test_features=features.train_features[split.test_rows],
        test_labels=labels[split.test_rows],
        test_ids=features.train_ids[split.test_rows],
        test_digests=None,
    )
