"""The share of a plug-in's time that goes into checking that its test images stay independent.

python benchmarks/independence_cost.py [--data DIR]

It takes CLOM's reference weights on CIFAR-100, as a plug-in backbone, and then a plug-in
classifier. A profiler times the checks inside the same pass, so a noisy machine moves both alike.
"""

import argparse
import cProfile
import pstats
import tempfile
from collections.abc import Callable
from pathlib import Path

from fscil_tui import api
from fscil_tui.recipe.reference_weights import reference_files
from fscil_tui.runner import extraction
from fscil_tui.sessions import independence

PLUGIN = """
import numpy as np

from fscil_tui.api import Classifier, Learner
from fscil_tui.backbones.settings import ResNet20

class Copied(ResNet20):
    name: str = "copied"

class Means(Classifier):
    def build(self, model):
        return Nearest()

class Nearest(Learner):
    def __init__(self):
        self.means = []

    def learn(self, features, labels):
        self.means += [features[labels == label].mean(0) for label in np.unique(labels)]

    def scores(self, features):
        means = np.stack(self.means)
        return features @ (means / np.linalg.norm(means, axis=1, keepdims=True)).T
"""
FEW_IMAGES = ["data.base_images=50", "data.spare_images=0"]  # which makes the share larger


def profiled(work: Callable[[], object]) -> Callable[[Callable[..., object]], float]:
    """Does the work. The function that it returns gives the seconds inside any function."""
    with cProfile.Profile() as profile:
        work()
    found = pstats.Stats(profile).stats  # type: ignore[attr-defined]

    def seconds(function: Callable[..., object]) -> float:
        code = getattr(function, "__wrapped__", function).__code__
        return float(found[code.co_filename, code.co_firstlineno, code.co_name][3])

    return seconds


def report(name: str, check: float, whole: float) -> None:
    print(f"{name}: {check * 1000:.1f} ms of {whole:.2f} s, or {check / whole:.2%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    data, recipe = parser.parse_args().data, "cifar100/clom"
    with tempfile.TemporaryDirectory() as store:
        (plugin := Path(store, "plugin.py")).write_text(PLUGIN)
        api.load_plugin(plugin)

        def run() -> None:
            words, weights = ["backbone.name=copied", *FEW_IMAGES], reference_files()[recipe]
            api.run(recipe, words, name="a", checkpoint=weights, store=store, data=data, quiet=True)

        def evaluate() -> None:
            api.evaluate("a", "incremental.name=means", store=store)

        seconds = profiled(run)
        check = seconds(extraction._checking_independence)
        report("feature extraction", check, seconds(extraction.extraction))
        seconds = profiled(evaluate)
        check = seconds(independence._alone) + seconds(independence.is_near)
        report("eval, without starting Python", check, seconds(evaluate))


if __name__ == "__main__":
    main()
