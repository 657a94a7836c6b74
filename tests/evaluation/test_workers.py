"""Slow draws and cells go to worker processes, and give the numbers that one process gives."""

import json
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

from fscil_tui import api
from fscil_tui.evaluation import workers
from fscil_tui.evaluation.shared_pickle import SharedPickle
from fscil_tui.sessions import class_wise
from fscil_tui.sessions.loop import SessionLearner
from fscil_tui.store.class_details import ClassDetails
from fscil_tui.store.features import read_features, write_features
from tests.support.helpers import FSCIL, blob_features, blob_run, wait_for

PLUGIN = """
import os, signal, time
import numpy as np
from fscil_tui.api import Classifier, Learner, Metric

PARENT = int(os.environ.setdefault("TEST_PARENT", str(os.getpid())))
HIDDEN = np.random.default_rng(0)
np.random.seed(0)


class Odd(Exception):
    def __init__(self, first, second):
        super().__init__(first + second)


class Noisy(Classifier):
    noise: float = 0.5
    generator: str = "own"
    seconds: float = 0
    in_worker: str = "nothing"

    def build(self, model):
        return NoisyLearner(self)


class NoisyLearner(Learner):
    def __init__(self, settings):
        self.settings, self.means, self.random = settings, [], np.random.default_rng(0)
        self.scale = lambda rows: 2 * rows  # survives deepcopy, but no plain pickle

    def learn(self, features, labels):
        if labels.max() == 7:
            time.sleep(self.settings.seconds)
            with open("passes", "a") as file:
                print(os.getpid(), file=file)
        if os.getpid() != PARENT and self.settings.in_worker == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if os.getpid() != PARENT and self.settings.in_worker == "raise":
            raise Odd("so", "rry")
        if self.settings.in_worker == "print":
            print("learning")
        generators = {"own": self.random, "global": np.random, "hidden": HIDDEN}
        random = generators[self.settings.generator]
        for label in np.unique(labels):
            mean = features[labels == label].mean(0)
            self.means.append(mean + self.settings.noise * random.normal(size=len(mean)))

    def scores(self, features):
        return self.scale(features) @ np.array(self.means).T


class Highest(Metric):
    def measure(self, scores, labels, classes):
        return float(scores.max())
"""
NOISY = ["incremental.name=noisy", "--plugin", "noisy.py"]
MEASURED = ("created", "seconds", "session_seconds")


@pytest.fixture(autouse=True)
def plugin(store, monkeypatch):
    monkeypatch.setenv("TEST_PARENT", str(os.getpid()))
    monkeypatch.setenv(workers.VARIABLE, "1")
    Path("noisy.py").write_text(PLUGIN)


@pytest.fixture
def two_workers(monkeypatch):
    """A function after which two workers take all but the first item. It returns their futures."""
    advance_to, futures = workers._Workers.advance_to, []

    def patiently(self, place):
        if place == 0:
            wait_for(lambda: self._futures or self._failure)
            futures.extend(self._futures.values())
        return advance_to(self, place)

    def start():
        monkeypatch.setenv(workers.VARIABLE, "2")
        monkeypatch.setattr(workers, "SECONDS_WORTH_WORKERS", 0)
        monkeypatch.setattr(workers, "free_memory", lambda: 2**50)
        monkeypatch.setattr(workers._Workers, "advance_to", patiently)
        return futures

    return start


def stored(run, number):
    """All of a result but its times."""
    shares = ClassDetails.read(run.details_file(number)).shares_wrong(
        run.result(number).protocol.draws
    )
    return run.result(number).model_dump(exclude=MEASURED), [each.tolist() for each in shares]


def passes():
    return list(map(int, Path("passes").read_text().split())) if Path("passes").exists() else []


def is_running(pid):
    return psutil.pid_exists(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [
        ["incremental.name=whitened", "--shuffle-classes"],
        ["incremental.name=ranpac", "incremental.width=200", "--metric", "auroc"],
        ["incremental.steps=10"],
        [*NOISY, "--metric", "highest"],
        [*NOISY, "incremental.generator=global"],
    ],
)
def test_draws_do_not_depend_on_the_workers(trained, fscil, two_workers, monkeypatch, words):
    monkeypatch.setattr(class_wise, "SCORES_AT_ONCE", 5000)  # two draws
    assert fscil("eval", "ctrl", *words, "--draws", 8).code == 0
    futures = two_workers()
    assert fscil("eval", "ctrl", *words, "--draws", 8).err == ""
    assert len(futures) >= 4
    assert not any(each.exception() for each in futures)
    assert stored(trained.run("ctrl"), 2) == stored(trained.run("ctrl"), 3)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_grid_is_stored_in_its_own_order_and_its_failures_are_named(store, fscil, two_workers):
    runs = [blob_run(store, name, overrides=["data.hold_out=2"]) for name in "ab"]
    words = [*NOISY, "incremental.generator=global", "incremental.noise=0.1,0.2,1e308,0.4,0.5"]
    alone = fscil("eval", "a", *words)
    two_workers()
    assert "incremental.noise=1e308: in session 0" in " ".join(alone.err.split())
    assert fscil("eval", "b", *words).err.count("left out") == 1
    assert set(passes()) - {os.getpid()}
    assert [[stored(run, n) for n in range(2, 6)] for run in runs] == [
        [stored(runs[0], n) for n in range(2, 6)]
    ] * 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("key", "cause"),
    [
        ("generator=hidden", "gives other numbers"),
        ("in_worker=die", "a worker was killed"),
        ("in_worker=raise", "noisy fails in a worker (Odd: sorry)"),
    ],
)
def test_what_workers_cannot_repeat_is_done_in_one_process(store, fscil, two_workers, key, cause):
    run, words = blob_run(store, "a"), ["eval", "a", *NOISY, f"incremental.{key}", "--draws", 6]
    fscil(*words)
    two_workers()
    assert cause in " ".join(fscil(*words).err.split())
    assert stored(run, 2) == stored(run, 3)


@pytest.mark.slow
def test_an_export_uses_the_workers_too(store, two_workers):
    blob_run(store, "a")
    api.evaluate("a", "incremental.name=teen", draws=4)
    expected, futures = api.class_accuracies("a@2"), two_workers()
    assert api.class_accuracies("a@2") == expected
    assert len(futures) == 3


def test_earlier_draws_from_a_global_generator_are_repeated_as_they_were(store, fscil, monkeypatch):
    run, words = blob_run(store, "a"), [*NOISY, "incremental.generator=global", "--draws", 5]
    with monkeypatch.context() as patch:  # as version 0.3.0 scored and stored them
        patch.setattr(SessionLearner, "rewinds", False)
        fscil("eval", "a", *words)
    values = json.loads((file := run.path / "results/2.json").read_text())
    del values["draws"]["rewinds"]
    file.write_text(json.dumps(values))
    fscil("eval", "a", *words)
    assert abs(run.result(2).accuracy[-1] - run.result(3).accuracy[-1]) > 0.25
    for result in ("a@2", "a@3"):
        assert fscil("export", "classes", result, f"{result}.csv", *NOISY[1:]).code == 0


def test_prints_stay_out_of_json(store, fscil):
    blob_run(store, "a")
    printing = fscil("eval", "a", *NOISY, "incremental.in_worker=print", "--json")
    assert (printing.json()["result"], "learning" in printing.err) == (2, True)


def test_quick_work_starts_no_workers(store, fscil, monkeypatch):
    monkeypatch.setenv(workers.VARIABLE, "8")
    monkeypatch.setattr(workers._Workers, "_serve", lambda *_: 1 / 0)
    run = blob_run(store, "a")
    assert fscil("eval", "a", *NOISY, "--draws", 20).err == ""
    assert set(passes()) == {os.getpid()}
    assert not list(run.path.glob("results/*.jsonl"))


def test_workers_are_capped_by_cores_slurm_and_memory(monkeypatch, store, fscil):
    monkeypatch.delenv(workers.VARIABLE)
    monkeypatch.delenv("SLURM_CPUS_PER_TASK", raising=False)
    monkeypatch.setattr("loky.cpu_count", lambda: 64)
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "12")
    own = psutil.Process().memory_info().rss * workers.MEMORY_MARGIN
    for fitting, items, expected in [(99, 99, 12), (99, 3, 3), (5, 99, 5), (1, 99, 0)]:
        monkeypatch.setattr(workers, "free_memory", lambda n=fitting: (n + 0.5) * own)
        assert workers._worker_count(items) == expected
    blob_run(store, "a")
    monkeypatch.setenv(workers.VARIABLE, "all")
    assert "FSCIL_WORKERS should be a whole number" in fscil("eval", "a", "--draws", 3).err


def test_large_arrays_are_mapped_and_features_are_not_even_written(tmp_path):
    features = blob_features(width=2000)
    write_features(tmp_path / "features.h5", features)
    mapped, own = read_features(tmp_path / "features.h5", mapped=True), np.ones((300, 200)).T
    shared = SharedPickle.write([mapped, own], tmp_path / "task")
    assert own.nbytes < shared.path.stat().st_size < own.nbytes + 50_000
    first, second = (pickle.loads(pickle.dumps(shared)).load() for _ in "12")
    assert np.array_equal(first[0].train_features, features.train_features)
    assert not first[1].flags.owndata
    first[1][:] = 0
    assert np.array_equal(second[1], own)


def started(command):
    environment = {k: v for k, v in os.environ.items() if k != "TEST_PARENT"}
    environment[workers.VARIABLE] = "2"
    return subprocess.Popen(
        command,
        env=environment,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interruption_ends_the_workers_and_keeps_the_draws(store, fscil, ending):
    run = blob_run(store, "a")
    Path("noisy.py").write_text(PLUGIN.replace("self.settings.seconds", "float(os.getenv('S', 0))"))
    Path("loky.py").write_text("raise SystemExit('a file in the folder was run')")
    words = [
        "eval",
        "a",
        *NOISY,
        "incremental.generator=global",
        "--metric",
        "highest",
        "--draws",
        "300",
    ]
    process = started(["env", "S=0.2", sys.executable, "-P", *FSCIL[1:], *words])
    wait_for(lambda: sum(pid != process.pid for pid in passes()) > 15)
    (os.kill if ending == signal.SIGKILL else os.killpg)(process.pid, ending)
    told = process.communicate(timeout=60)[1]
    wait_for(lambda: not any(map(is_running, set(passes()))), seconds=10)
    if ending != signal.SIGKILL:
        assert "of 300 draws; repeat the command to go on" in told
        assert "Traceback" not in told and "leaked" not in told
    Path("passes").unlink()
    assert (run.result_numbers(), fscil(*words).code) == ([1], 0)
    assert len(passes()) < 295
    Path("passes").unlink()
    fscil(*words)
    assert len(passes()) == 300
    assert stored(run, 2) == stored(run, 3)


def test_kept_draws_serve_only_the_same_evaluation(store, fscil, monkeypatch):
    run = blob_run(store, "a")

    def interrupt(self, text, done, total):
        if done == 5:
            raise KeyboardInterrupt

    def passes_of(*words):
        Path("passes").write_text("")
        fscil("eval", "a", *NOISY, *words)
        return len(passes())

    with monkeypatch.context() as patch:
        patch.setattr("fscil_tui.cli.progress.ProgressDisplay.show_transfer", interrupt)
        assert passes_of("--draws", 9) == 5
    (file,) = run.path.glob("results/*.jsonl")
    assert json.loads(file.read_text().splitlines()[-1])[:2] == [5, 6]
    file.write_text(file.read_text()[:-9])  # as a kill may leave it
    others = [["--draw-seed", 1], ["incremental.noise=0.1"], ["--shot", 2], ["--metric", "auroc"]]
    assert [passes_of("--draws", 7, *words) for words in others] == [7] * 4
    assert passes_of("--draws", 7) == 3
    assert not file.exists()


@pytest.mark.slow
def test_a_script_needs_no_main_guard(store):
    blob_run(store, "a")
    Path("script.py").write_text(
        "from fscil_tui import api\n"
        "open('starts', 'a').write('x')\n"
        "api.load_plugin('noisy.py')\n"
        "api.evaluate('a', 'incremental.name=noisy', 'incremental.seconds=0.2', draws=40)\n"
    )
    process = started([sys.executable, "script.py"])
    assert (process.communicate(timeout=120)[1], process.returncode) == ("", 0)
    assert Path("starts").read_text() == "x"
    assert set(passes()) - {process.pid}
