"""The options of `eval`, and the features as those arrange them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fscil_tui.data.protocol.draws import Pools
from fscil_tui.errors import InputError
from fscil_tui.metrics import METRICS, metric_key
from fscil_tui.recipe.reference_weights import validation_hint
from fscil_tui.setting import Tested
from fscil_tui.store.features import FeatureSet
from fscil_tui.store.records import EvalProtocol, Result, RunInfo
from fscil_tui.wording import first_few

MAX_DRAWS = 10_000
HELD_OUT_SHARE = 1 / 3


def counts_in(text: str | None, option: str) -> int | list[int] | None:
    """Parse `5`, `10,5,5` or `[10,5,5]`."""
    if text is None:
        return None
    try:
        numbers = list(map(int, text.strip().removeprefix("[").removesuffix("]").split(",")))
    except ValueError:
        raise InputError(f"{option} should be like 5 or 10,5,5, not {text!r}") from None
    return numbers if len(numbers) > 1 or "[" in text else numbers[0]


@dataclass(frozen=True)
class EvalOptions:
    """How an evaluation departs from the run's own protocol. Each field is an `eval` option."""

    draws: int | None = None
    draw_seed: int = 0
    shuffle_classes: bool = False
    way: int | list[int] | None = None
    shot: int | list[int] | None = None
    validation: bool = False
    hold_out: int | None = None
    metrics: Sequence[str] = ()  # to measure besides those that every result has

    def __post_init__(self) -> None:
        for name, least in {"draws": 2, "draw_seed": 0, "way": 1, "shot": 1, "hold_out": 1}.items():
            value = getattr(self, name)
            is_listed = name in ("way", "shot") and isinstance(value, list) and value
            numbers = value if is_listed else [] if value is None else [value]
            if any(type(each) is not int or not least <= each < 2**32 for each in numbers):
                raise InputError(
                    f"--{name.replace('_', '-')} should be a whole number from {least} to "
                    f"{MAX_DRAWS if name == 'draws' else 2**32 - 1:,}, not {value!r}"
                )
        if self.draws and self.draws > MAX_DRAWS:
            raise InputError(f"--draws {self.draws} is over the limit of {MAX_DRAWS:,}")
        if self.draws is None and (self.shuffle_classes or self.draw_seed):
            raise InputError("--shuffle-classes and --draw-seed need draws; add --draws 100")
        if self.shuffle_classes and isinstance(self.shot, list):
            raise InputError("--shuffle-classes needs one number after --shot, not a list")
        names = [self.metrics] if isinstance(self.metrics, str) else self.metrics
        keys = dict.fromkeys(metric_key(each) for name in names for each in name.split(","))
        object.__setattr__(self, "metrics", tuple(key for key in keys if key not in METRICS))

    @classmethod
    def of(cls, result: Result) -> "EvalOptions":
        """Return the options that repeat a result."""
        return cls(**dict(result.protocol), metrics=list(result.metrics))

    @property
    def on_validation(self) -> bool:
        return self.validation or self.hold_out is not None

    def check_validation(self, info: RunInfo) -> None:
        """Refuse validation on classes that trained the backbone: it would pick wrong settings."""
        if not self.on_validation or info.setting.validation or not info.trains:
            return
        if info.imported:
            way_out = "If they come from a frozen backbone, say so with the array method='frozen'"
        else:
            way_out = validation_hint(info.setting.dataset)
        raise InputError(
            f"these features {'may' if info.imported else 'do'} come from a backbone that was "
            f"trained on the classes that validation holds out, so it would flatter them. {way_out}"
        )

    @property
    def protocol(self) -> EvalProtocol:
        return EvalProtocol(**{name: getattr(self, name) for name in EvalProtocol.model_fields})

    def words(self) -> list[str]:
        return self.protocol.words(self.metrics)


@dataclass(frozen=True)
class EvalInputs:
    """The features to evaluate on, and the images that shots may be drawn from."""

    features: FeatureSet
    pools: Pools
    options: EvalOptions

    @classmethod
    def of(cls, features: FeatureSet, options: EvalOptions) -> "EvalInputs":
        """Arrange the features by the options, or raise if they cannot serve those."""
        if options.on_validation:
            usual = max(1, round(HELD_OUT_SHARE * features.pools().base_classes))
            features = features.for_validation(options.hold_out or usual)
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

    @cached_property
    def tested(self) -> Tested:
        return self.features.tested(self.pools)

    def departures(self) -> dict[str, Any]:
        """Return the `hold_out`, `way` and `shot` for the result to record."""
        options, tested = self.options, self.tested
        found: dict[str, Any] = {
            "hold_out": len(self.pools.sizes) if options.on_validation else None
        }
        for key in ("way", "shot") if tested.regrouped else ():
            listed = given if isinstance(given := getattr(options, key), list) else None
            found[key] = getattr(tested, key) or listed
        return found
