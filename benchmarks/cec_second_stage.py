"""CEC's second stage from a given first stage, scored on the test images after every epoch.

python benchmarks/cec_second_stage.py CHECKPOINT [KEY=VALUE]... [--store store] [--data FOLDER]

The best epoch shows what the authors' choice on the test images gains. It is not a result.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

from fscil_tui.data.benchmark import Benchmark
from fscil_tui.data.fetching.data_folders import DataFolders
from fscil_tui.evaluation.scoring import score_features
from fscil_tui.pausing import finish
from fscil_tui.recipe.loading import load_recipe
from fscil_tui.runner.extraction import extraction
from fscil_tui.store.store import Store
from fscil_tui.training import device
from fscil_tui.training.loop import Trainer
from fscil_tui.training.model import DataFacts, Model
from fscil_tui.training.stage import base_stages
from fscil_tui.training.weights.given import take_weights


def accuracies_by_epoch(model: Model, benchmark: Benchmark) -> Iterator[list[float]]:
    trainer = Trainer(model, benchmark, base_stages(model.recipe, benchmark)[1])
    run_step = trainer.accelerated(print)
    while trainer.position < trainer.stage.steps:
        list(trainer.epoch(run_step))
        features = finish(extraction(model, benchmark))
        yield score_features(features, model.recipe.incremental).scores.accuracy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path, help="a cosine baseline for CIFAR-100")
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--store", type=Path, default=Path("store"))
    parser.add_argument("--data", type=Path)
    options = parser.parse_args()
    recipe = load_recipe("cifar100/cec", options.overrides)
    benchmark = recipe.data.load(DataFolders(Store(options.store).data_folder, options.data))
    facts = DataFacts.of(benchmark)
    hardware = device.set_up(device.best_device("auto"), recipe.runtime)
    model = Model(recipe, facts, hardware)
    baseline = Model(load_recipe("cifar100/baseline"), facts, hardware)
    take_weights(baseline, options.checkpoint, benchmark)
    model.backbone.load_state_dict(baseline.backbone.state_dict())
    lasts = []
    for epoch, accuracy in enumerate(accuracies_by_epoch(model, benchmark), start=1):
        print(f"epoch {epoch}: first {accuracy[0]:.2f}, last {accuracy[-1]:.2f}", flush=True)
        lasts.append(accuracy[-1])
    print(f"the best epoch ends {max(lasts) - lasts[-1]:.2f} above the last")


if __name__ == "__main__":
    main()
