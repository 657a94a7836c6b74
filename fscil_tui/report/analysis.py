"""A result's diagnostics, from the store alone."""

from dataclasses import dataclass

from fscil_tui.data.protocol import BASE
from fscil_tui.errors import InputError
from fscil_tui.report.classes import Relation, strongest_relations
from fscil_tui.report.diagnostics import Diagnostics, diagnose
from fscil_tui.store.class_details import ClassDetails
from fscil_tui.store.features import read_features
from fscil_tui.store.store import Store


@dataclass(frozen=True)
class Analysis:
    run: str
    top_channels: int
    first_layer_of: str
    parts: dict[str, Diagnostics]
    relations: dict[str, list[Relation]]


def analyze(store: Store, reference: str, against: str | None, top: int, pairs: int) -> Analysis:
    run, number = store.find_finished(reference)
    other = store.find_finished(against)[0] if against else run
    features = read_features(run.features_file)
    simple = features if other == run else read_features(other.features_file)
    base = [each.train_ids[each.train_sessions == BASE].tolist() for each in (features, simple)]
    if base[0] != base[1] or features.class_names != simple.class_names:
        raise InputError(f"{other.name} was trained on other base images than {run.name}")
    first_layer = simple.train_first_layer[simple.train_sessions == BASE]
    relations = strongest_relations(ClassDetails.read(run.details_file(number)), pairs)
    return Analysis(run.name, top, other.name, diagnose(features, first_layer, top), relations)
