"""One row minus another, paired over each kind of sample that both have."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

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
from fscil_tui.report.rows import SAMPLES, Row, sample_names, seeds_by_key
from fscil_tui.store.class_details import Shares
from fscil_tui.store.records import Draws
from fscil_tui.wording import in_words

# Each kind of luck, and the samples that test it.
LUCK = {
    "the shots": (Sampled.DRAWS, Sampled.SHUFFLED_DRAWS, Sampled.SHOT_SEEDS),
    "the training seed": (Sampled.SEEDS,),
    "the class order": (Sampled.CLASS_ORDERS,),  # a shuffled draw ends with the same classes
    "the test images": (Sampled.TEST_IMAGES,),
}


@dataclass(frozen=True)
class Paired:
    """A row minus the row `against`. Each interval covers one kind of luck, given the others.

    Attributes:
        by_draw: None unless both have the same draws.
        by_seeds: For each of the training seeds, class orders and shot seeds that both vary.
        by_image: Of the last session, with its p-value. None unless the test images are the same.
        without_outcomes: The results, as RUN@N, that have not kept what `by_image` needs.
    """

    against: str
    by_draw: Estimates | None
    by_seeds: dict[Sampled, Estimates]
    by_image: tuple[Estimate, float] | None = None
    without_outcomes: tuple[str, ...] = ()

    @classmethod
    def of(cls, row: Row, other: Row, theirs: "_Mistakes") -> "Paired":
        if bool(row.draws) != bool(other.draws) or not _has_same_images(row, other):
            return cls(other.name, None, {})
        by_draw = None
        if row.draws and not (by_draw := paired_differences(_mean_draws(row), _mean_draws(other))):
            return cls(other.name, None, {})
        ours = _Mistakes.of(row)
        lacking = (*theirs.lacking, *ours.lacking)
        by_image = None if lacking else _paired_by_image(ours, theirs)
        return cls(other.name, by_draw, by_seeds(row, other), by_image, lacking)

    @property
    def estimates(self) -> list[Estimates]:
        by_image = [{"last": self.by_image[0]}] if self.by_image else []
        return [*filter(None, [self.by_draw]), *self.by_seeds.values(), *by_image]

    def sentences(self, name: str) -> list[str]:
        """State the intervals, and which kinds of luck the last session's difference survives."""
        if not self.estimates and self.without_outcomes:
            return []
        if not self.estimates:
            return [
                f"{name} and {self.against} are not on the same draws and images, so they have no "
                "paired difference. Give both the same --draws, --draw-seed and --shuffle-classes, "
                "on runs with the same data.spare_images. Imported features need train_ids and "
                "test_ids."
            ]
        parts = (
            f"over {spread.samples}: {estimates_text(each, signed=True)}"
            for each in self.estimates
            if (spread := each["last"].spread)
        )
        p_value = f" ({_p_value_text(self.by_image[1])})" if self.by_image else ""
        intervals = f"{name} minus {self.against}, paired {'; '.join(parts)}{p_value}."
        return [intervals, self._luck_sentence()]

    def luck(self) -> dict[str, bool | None]:
        """Return for each kind of luck whether its 95% intervals exclude zero; None if untested."""
        lasts = (each["last"] for each in self.estimates)
        holds = {each.spread.kinds[0]: each.excludes_zero for each in lasts if each.spread}
        if self.by_image:  # near the limit, the exact test is stricter than the interval
            holds[Sampled.TEST_IMAGES] &= self.by_image[1] < 0.05
        tests = {luck: [holds[k] for k in kinds if k in holds] for luck, kinds in LUCK.items()}
        return {luck: all(own) if own else None for luck, own in tests.items()}

    def _luck_sentence(self) -> str:
        luck, mean = self.luck(), self.estimates[0]["last"].mean
        held, failed, untested = ([k for k in luck if luck[k] is v] for v in (True, False, None))
        change = "gain" if mean > 0 else "loss" if mean < 0 else "tie"
        subject = f"The last session's {change} on all classes"
        if not held:
            text = f"{subject} may be the luck of {in_words(failed, 'or')}"
        else:
            text = f"{subject} survives the luck of {in_words(held)}"
            text += f", but not that of {in_words(failed, 'or')}" if failed else ""
        verb = "was" if len(untested) == 1 and not untested[0].endswith("s") else "were"
        return f"{text}; {in_words(untested)} {verb} not tested." if untested else f"{text}."


def pairs_in(rows: Sequence[Row], against: Row | None) -> dict[object, Paired]:
    """Pair one table's rows with `against`, or else with the first that has draws; by row key."""
    ours = sorted((r for r in rows if r.result and r.metric == "accuracy"), key=lambda r: r.place)
    other = against if against and against.result else next((r for r in ours if r.draws), None)
    if other is None or not other.whole:
        return {}
    is_asked = other is against
    others = [r for r in ours if r.key != other.key and r.whole and (is_asked or r.draws)]
    if not others:
        return {}
    theirs = _Mistakes.of(other)
    return {row.key: Paired.of(row, other, theirs) for row in others}


def outcomes_sentences(pairs: Iterable[Paired]) -> list[str]:
    """Say which results lack per-image outcomes for a paired test, and how to get them."""
    if not (names := dict.fromkeys(name for each in pairs for name in each.without_outcomes)):
        return []
    return [
        "To test the images too, delete these results with `fscil rm` and repeat their `eval`, "
        f"since they lack each test image's outcome: {' '.join(names)}"
    ]


def _has_same_images(row: Row, other: Row) -> bool:
    ours, theirs = (each.origins[0].experiment.training for each in (row, other))
    return ours.has_images_of(theirs)


def by_seeds(row: Row, other: Row) -> dict[Sampled, Estimates]:
    """Estimate `row` minus `other` over each kind of seed that they vary.

    Runs that share a seed are not independent samples, so each kind averages over the others.
    """
    both = row.each_seed, other.each_seed
    ours, theirs = (dict(zip(sample_names(own), own, strict=True)) for own in both)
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


@dataclass(frozen=True)
class _Mistakes:
    """How often each test image is wrong in each of a row's runs."""

    shares: list[Shares]  # of each run that has kept them
    lacking: list[str]  # the other runs' results, as RUN@N
    tests: set[tuple[int, str]]  # the size and the digest of each run's test set

    @classmethod
    def of(cls, row: Row) -> "_Mistakes":
        own = cls([], [], set())
        for origin in row.origins:
            details = origin.run.details(origin.number)
            if shares := details.shares_wrong(origin.result.protocol.draws):
                own.shares.append(shares)
            else:
                own.lacking.append(f"{origin.run.name}@{origin.number}")
            tested = origin.setting.tested
            own.tests.add((int(details.confusion.sum()), tested.test_set if tested else ""))
        return own


def _paired_by_image(ours: _Mistakes, theirs: _Mistakes) -> tuple[Estimate, float] | None:
    tests = ours.tests | theirs.tests
    if len({count for count, _ in tests}) > 1 or len({each for _, each in tests} - {""}) > 1:
        return None
    weights = [100 / len(theirs.shares) for _ in theirs.shares]
    weights += [-100 / len(ours.shares) for _ in ours.shares]
    points = Shares.summed([*theirs.shares, *ours.shares], weights).values
    # Rounded, so that equal shares cancel whatever the order of their sums.
    return over_test_images(points.round(9).tolist(), min(tests)[0])


def _mean_draws(row: Row) -> Draws:
    """Average the row's runs draw by draw, under a fingerprint of all their draws."""
    seeds = [each.draws for each in row.each_seed if each.draws]
    means: dict[str, object] = {
        measure: list(map(fmean, zip(*(getattr(each, measure) for each in seeds), strict=True)))
        for measure in DRAWN
    }
    means["fingerprint"] = " ".join(sorted({each.fingerprint for each in seeds}))
    return seeds[0].model_copy(update=means)


def _p_value_text(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
