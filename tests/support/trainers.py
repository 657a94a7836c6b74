import pytest

from fscil_tui.data.folders import DataFolders
from fscil_tui.recipe.loading import load_recipe
from fscil_tui.training import device
from fscil_tui.training.loop import Trainer
from fscil_tui.training.model import DataFacts, Model

SMALL = ["data.base_images=12", "train.batch_size=32", "train.epochs=2"]


def make_trainer(*overrides, recipe="digits/clom", on="cpu", small=SMALL):
    recipe = load_recipe(recipe, [*small, *overrides])
    benchmark = recipe.data.load(DataFolders(None))
    model = Model(recipe, DataFacts.of(benchmark), device.set_up(on, recipe.runtime))
    return Trainer(model, benchmark)


def train(trainer, run_step=None):
    run_step = run_step or trainer.accelerated(pytest.fail)
    reports = []
    while trainer.position < trainer.total_steps:
        reports += filter(None, trainer.epoch(run_step))
    return reports
