"""The last session's accuracy when the shots take the training transform, as in CLOM's own code.

python benchmarks/augmented_shots.py RUN [--store store] [--data FOLDER] [--repeats 100]
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from fscil_tui.data.benchmark import Benchmark
from fscil_tui.data.fetching.data_folders import DataFolders
from fscil_tui.data.protocol import BASE
from fscil_tui.evaluation.scoring import score_features
from fscil_tui.inference.stored_result import StoredResult
from fscil_tui.store.features import FeatureSet
from fscil_tui.store.store import Store
from fscil_tui.training import device, plan
from fscil_tui.training.encoder import Encoder
from fscil_tui.training.loop import Trainer
from fscil_tui.training.model import DataFacts, Model
from fscil_tui.training.stage import base_stages
from fscil_tui.training.weights.checkpoint import load_checkpoint, weights_of


@torch.no_grad()
def with_augmented_shots(
    features: FeatureSet, model: Model, benchmark: Benchmark, repeats: int
) -> Iterator[FeatureSet]:
    """Each repeat is an epoch's augmentation of the shots alone."""
    shots = np.flatnonzero(features.train_sessions > BASE)
    stage = replace(base_stages(model.recipe, benchmark)[0], rows=features.train_ids[shots])
    trainer, encoder = Trainer(model, benchmark, stage), Encoder(model)
    for repeat in range(repeats):
        train_features = features.train_features.copy()
        for rows in trainer.batches(repeat):
            images = trainer.step.batch(rows).views[0]
            train_features[shots[rows[:, plan.IMAGE].long()]] = encoder.features(images)
        yield replace(features, train_features=train_features)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--store", type=Path, default=Path("store"))
    parser.add_argument("--data", type=Path)
    parser.add_argument("--repeats", type=int, default=100)
    options = parser.parse_args()
    store = Store(options.store)
    stored = StoredResult.find(store, options.run)
    recipe = stored.recipe
    benchmark = recipe.data.load(DataFolders(store.data_folder, options.data))
    model = Model(recipe, DataFacts.of(benchmark), device.set_up("cpu", recipe.runtime))
    load_checkpoint(stored.run.checkpoint_file, model, weights_of(model))

    def last(features: FeatureSet) -> float:
        return score_features(features, stored.classifier).scores.accuracy[-1]

    augmented = with_augmented_shots(stored.features, model, benchmark, options.repeats)
    lasts = np.array([last(features) for features in augmented])
    print(f"shots under the test transform: {last(stored.features):.2f}")
    print(
        f"under the training transform: {lasts.mean():.2f}, standard deviation "
        f"{lasts.std(ddof=1):.2f}, from {lasts.min():.2f} to {lasts.max():.2f}"
    )


if __name__ == "__main__":
    main()
