"""One row minus another, paired over each kind of sample that both have."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from fscil_tui.errors import InputError
from fscil_tui.evaluation.intervals import (
    Estimate,
    Estimates,
    Sampled,
    Spread,
    estimates_text,
    over_seeds,
    over_test_images,
    paired_differences,
)
from fscil_tui.metrics import DRAWN
from fscil_tui.report.rows import SAMPLES, Origin, Row, seeds_by_key
from fscil_tui.store.class_details import ClassDetails
from fscil_tui.store.records import Draws
from fscil_tui.wording import in_words

# Each kind of luck, and the samples that test it.
LUCK = {
    "the shots": (Sampled.DRAWS, Sampled.SHUFFLED_DRAWS, Sampled.SHOT_SEEDS),
    "the training seed": (Sampled.SEEDS,),
    "the class order": (Sampled.CLASS_ORDERS, Sampled.SHUFFLED_DRAWS),
    "the test images": (Sampled.TEST_IMAGES,),
}


@dataclass(frozen=True)
class Paired:
    """A row minus the row `against`. Each interval covers one kind of luck, given the others.

    Attributes:
        by_draw: None unless both have the same draws.
        by_seeds: For each of the training seeds, class orders and shot seeds that both vary.
        by_image: Of the last session, with its p-value. If it is None, `no_images` says why.
    """

    against: str
    by_draw: Estimates | None
    by_seeds: dict[Sampled, Estimates]
    by_image: tuple[Estimate, float] | None = None
    no_images: str = ""

    @classmethod
    def of(cls, row: Row, other: Row) -> "Paired":
        if not _has_same_images(row, other):
            return cls(other.name, None, {})
        by_draw = None
        if row.draws and not (by_draw := paired_differences(_mean_draws(row), _mean_draws(other))):
            return cls(other.name, None, {})
        seeds = by_seeds(row, other)
        try:
            return cls(other.name, by_draw, seeds, _by_image(row, other))
        except InputError as error:
            return cls(other.name, by_draw, seeds, no_images=str(error))

    @property
    def estimates(self) -> list[Estimates]:
        by_image = [{"last": self.by_image[0]}] if self.by_image else []
        return [*filter(None, [self.by_draw]), *self.by_seeds.values(), *by_image]

    def sentences(self, name: str) -> list[str]:
        """The intervals, and then which kinds of luck the last session's difference survives."""
        if not self.estimates:
            return [
                f"{name} and {self.against} are not on the same draws, so they have no paired "
                "difference. Give both the same --draws, --draw-seed and --shuffle-classes, on "
                "runs that cached the same images. Imported features need train_ids and test_ids."
            ]
        parts = (
            f"over {spread.samples}: {estimates_text(each, signed=True)}"
            for each in self.estimates
            if (spread := each["last"].spread)
        )
        p_value = f" ({_p_value_text(self.by_image[1])})" if self.by_image else ""
        intervals = f"{name} minus {self.against}, paired {'; '.join(parts)}{p_value}."
        return [intervals, self._verdict(), *filter(None, [self.no_images])]

    def luck(self) -> dict[str, bool | None]:
        """For each kind of luck, whether the 95% intervals exclude zero. None if none tests it."""
        lasts = [each["last"] for each in self.estimates]
        tests = {
            luck: [e.excludes_zero for e in lasts if e.spread and e.spread.kinds[0] in kinds]
            for luck, kinds in LUCK.items()
        }
        return {luck: all(own) if own else None for luck, own in tests.items()}

    def _verdict(self) -> str:
        luck, mean = self.luck(), self.estimates[0]["last"].mean
        held, failed, untested = ([k for k in luck if luck[k] is v] for v in (True, False, None))
        subject = f"The last session's {'gain' if mean > 0 else 'loss' if mean < 0 else 'tie'}"
        if not held:
            text = f"{subject} may be the luck of {in_words(failed, 'or')}"
        else:
            text = f"{subject} survives the luck of {in_words(held)}"
            text += f", but not that of {in_words(failed, 'or')}" if failed else ""
        verb = "was" if len(untested) == 1 and not untested[0].endswith("s") else "were"
        return f"{text}; {in_words(untested)} {verb} not tested." if untested else f"{text}."


def pairs_in(rows: Sequence[Row], against: Row | None) -> dict[object, Paired]:
    """By key, one table's rows paired with `against`, or else with the first that has draws."""
    ours = sorted((r for r in rows if r.result and r.metric == "accuracy"), key=lambda r: r.place)
    other = against if against and against.result else next((r for r in ours if r.draws), None)
    if other is None or not other.whole:
        return {}
    alike = (r for r in ours if r.key != other.key and bool(r.draws) == bool(other.draws))
    pairs = {row.key: (row, Paired.of(row, other)) for row in alike if row.whole}
    return {key: paired for key, (row, paired) in pairs.items() if paired.estimates or row.draws}


def _has_same_images(row: Row, other: Row) -> bool:
    ours, theirs = (each.origins[0].experiment.training for each in (row, other))
    return ours.has_images_of(theirs)


def by_seeds(row: Row, other: Row) -> dict[Sampled, Estimates]:
    """Runs that share a seed are no independent samples, so each kind averages over the others."""
    ours, theirs = (dict(zip(r.sample_names(), r.each_seed, strict=True)) for r in (row, other))
    if ours.keys() != theirs.keys():
        return {}
    found = {}
    for key, values in seeds_by_key(row.each_seed).items():
        groups = defaultdict(list)
        for value, sample in zip(values, ours, strict=True):
            groups[value].append(sample)
        spread, estimates = Spread.interval_over(SAMPLES[key], len(groups)), {}
        for measure in DRAWN if len(groups) > 1 else ():
            means = (
                over_seeds(ours[sample].minus(theirs[sample], measure) for sample in group)
                for group in groups.values()
            )
            if estimate := over_seeds((each.mean if each else None for each in means), spread):
                estimates[measure] = estimate
        if "last" in estimates:
            found[SAMPLES[key]] = estimates
    return found


def _by_image(row: Row, other: Row) -> tuple[Estimate, float]:
    """Raises unless every result has its images' outcomes, and all have the same test images."""
    (ours, our_tests), (theirs, their_tests) = _shares_wrong(row), _shares_wrong(other)
    tests = our_tests | their_tests
    if len({count for count, _ in tests}) > 1 or len({each for _, each in tests} - {""}) > 1:
        raise InputError("Its runs have different test images.")
    # Rounded, so that equal shares cancel whatever the order of their sums.
    points = [round(100 * (theirs[image] - ours[image]), 9) for image in {*ours, *theirs}]
    return over_test_images(points, min(tests)[0])


def _shares_wrong(row: Row) -> tuple[dict[int, float], set[tuple[int, str]]]:
    """How often each test image is wrong in the row, and the size and digest of each test set."""
    shares, tests = defaultdict[int, float](float), set()
    for origin in row.origins:
        details = ClassDetails.read(origin.run.details_file(origin.number))
        if (own := details.shares_wrong(origin.result.protocol.draws)) is None:
            raise _without_outcomes(origin)
        for image, share in own.items():
            shares[image] += share / len(row.origins)
        tested = origin.setting.tested
        tests.add((int(details.confusion.sum()), tested.test_set if tested else ""))
    return shares, tests


def _without_outcomes(origin: Origin) -> InputError:
    return InputError(
        f"{origin.run.name}@{origin.number} was scored before each test image's outcome was kept; "
        "to test the images, delete it and score it again."
    )


def _mean_draws(row: Row) -> Draws:
    """Draw by draw, the mean over the row's runs, under a fingerprint of all their draws."""
    seeds = [each.draws for each in row.each_seed if each.draws]
    means: dict[str, object] = {
        measure: list(map(fmean, zip(*(getattr(each, measure) for each in seeds), strict=True)))
        for measure in DRAWN
    }
    means["fingerprint"] = " ".join(sorted({each.fingerprint for each in seeds}))
    return seeds[0].model_copy(update=means)


def _p_value_text(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
