"""Random sequences of commands on tiny random recipes, held to a model and to plain NumPy.

FSCIL_MINUTES=30 goes on with further seeds for that long. The model reads only what docs/store.md
describes, so it shares no rule with the package.
"""

import csv
import json
import os
import re
import shlex
import time
from collections import defaultdict
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import ClassVar

import h5py
import numpy as np
import pytest
import yaml
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from fscil_tui import api
from fscil_tui.dashboard.groups import grouped
from fscil_tui.dashboard.watcher import StoreWatcher
from fscil_tui.plugins import REGISTRIES
from fscil_tui.store.store import Store
from tests.support.combinations import (
    DATA,
    FOLDERS,
    empty_project,
    fscil,
    make_inputs,
    printed_and_told,
    some_of,
    switches,
    words,
)

METHODS = {
    "baseline": {},
    "clom": {"method.projection_width": 8},
    "ctrl": {"method.hidden_width": 8, "method.embedding_width": 8, "incremental.name": "ctrl"},
    "nc_fscil": {"method.embedding_width": 8, "incremental.name": "nc_fscil"},
}
CLASSIFIERS = ["class_mean", "whitened", "teen", "calibrated"]
SEEDS = {"data.class_seed": ["0,1"], "data.shot_seed": ["0,1,2"]}
OPTIONS = {"--way": [1, 2, 3], "--shot": [1, 2], "--draws": [2]}


@st.composite
def recipes(draw):
    method = draw(st.sampled_from(list(METHODS)))
    keys = {"data.root": draw(st.sampled_from(FOLDERS)), "method.name": method, **METHODS[method]}
    keys |= {"incremental.steps": 3} if "incremental.name" in keys else {}
    keys |= draw(some_of({f"data.{key}": values for key, values in DATA.items()}))
    own = switches("method", REGISTRIES["method"].load(method))
    return keys | draw(some_of(own | switches("train", api.Train) | {"seed": [1]}))


def stored(run):
    with h5py.File(f"store/runs/{run}/features.h5") as file:
        arrays = {key: each[()] for key, each in file.items() if key != "head"}
        return arrays | {"parts": np.cumsum(file.attrs["part_widths"])[:-1]}


def class_mean_accuracies(run):
    """For each session, the least and the most that rounding allows."""
    own = stored(run)

    def unit(rows):
        parts = np.split(rows.astype(float), own["parts"], axis=1)
        return np.hstack([each / np.linalg.norm(each, axis=1, keepdims=True) for each in parts])

    for session in range(own["train_sessions"].max() + 1):
        seen = (own["train_sessions"] >= 0) & (own["train_sessions"] <= session)
        shots, labels = own["train_features"][seen], own["train_labels"][seen]
        means = np.array([shots[labels == each].mean(0) for each in np.unique(labels)])
        truth = own["test_labels"][tested := own["test_labels"] < len(means)]
        scores = unit(own["test_features"][tested]) @ unit(means).T
        near_best = scores >= scores.max(axis=1, keepdims=True) - 1e-5
        right = near_best[np.arange(len(truth)), truth]
        yield 100 * (right & (near_best.sum(axis=1) == 1)).mean(), 100 * right.mean()


def what_was_tested(run, number):
    """Each session's classes, each novel class's number of shots, and the images that it saw."""
    details, own = np.load(f"store/runs/{run}/results/{number}.npz"), stored(run)
    names, sessions = details["names"], details["sessions"]
    classes = tuple(frozenset(names[sessions == each]) for each in np.unique(sessions))
    shots = np.bincount(details["shot_labels"])[sessions > 0]
    keys = json.loads(Path(f"store/runs/{run}/results/{number}.json").read_bytes())["incremental"]
    seen = keys.get("transductive"), keys.get("unlabelled")
    return classes, tuple(shots), (frozenset(own["test_digests"]), *seen)


def what_is_averaged(results):
    """How many of each kind of sample these results of one row hold, if more than one."""
    kinds = defaultdict(set)
    for run, number in (each.split("@") for each in results):
        recipe = yaml.safe_load(Path(f"store/runs/{run}/recipe.yaml").read_bytes())
        draws = json.loads(Path(f"store/runs/{run}/results/{number}.json").read_bytes())["draws"]
        kinds["training seeds"].add(recipe["seed"])
        kinds["class orders"].add(recipe["data"].get("class_seed"))
        kinds["shot seeds"].add(recipe["data"].get("shot_seed"))
        kinds["draws"].update(range(len(draws["last"]) if draws else 0))
    return {(len(values), kind) for kind, values in kinds.items() if len(values) > 1}


def check_captions(*names):
    """Each table's words count what its rows average, and nothing else."""
    if not (printed := fscil("compare", *names, "--format", "json")):
        return
    run = {each for row in json.loads(printed)["rows"] for each in what_is_averaged(row["results"])}
    for form in ("table", "markdown", "latex"):
        text = " ".join(fscil("compare", *names, "--format", form).replace("\n%", " ").split())
        said = re.findall(r"(\d+) (training seeds|class orders|shot seeds|draws|seeds)", text)
        assert {(int(number), kind) for number, kind in said} == run, text
        assert ("standard deviation" in text) == any(kind != "draws" for _, kind in run), text


class InProject(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.place = empty_project(self.inputs)
        self.place.__enter__()

    def teardown(self):
        self.place.__exit__(None, None, None)


class Commands(InProject):
    def __init__(self):
        super().__init__()
        self.keys, self.sweeps, self.results = {}, [], {}
        self.names = (f"run{number}x" for number in count())
        self.unchecked = []

    def keep(self, output, keys=None):
        if output is None:
            return None
        result = json.loads(output)
        run, number = result["run"], result["result"]
        self.keys.setdefault(run, keys)
        self.results[f"{run}@{number}"] = result | {"tested": what_was_tested(run, number)}
        self.unchecked.append(f"{run}@{number}")
        return result

    def start(self, keys, *more):
        name = next(self.names)
        return self.keep(
            fscil("run", "own/icarl", *words(keys), *more, "--name", name, "--json"), keys
        )

    def pick(self, data):
        return data.draw(st.sampled_from([run for run, keys in self.keys.items() if keys]))

    @initialize(keys=recipes())
    def first_run(self, keys):
        assert self.start(keys) or self.start({"data.root": keys["data.root"]})

    @rule(keys=recipes())
    def run(self, keys):
        self.start(keys)

    @rule(
        data=st.data(),
        change=some_of({f"data.{k}": v for k, v in DATA.items()} | {"data.root": FOLDERS}),
    )
    def run_a_neighbour(self, data, change):
        self.start(self.keys[self.pick(data)] | change)

    @rule(data=st.data())
    def stop_and_resume(self, data):
        def stop(event):
            if event["kind"] == "train":
                raise InterruptedError

        twin, name = self.pick(data), next(self.names)
        with suppress(InterruptedError):
            api.run("own/icarl", words(self.keys[twin]), name=name, on_event=stop, quiet=True)
        resumed = self.keep(fscil("resume", name, "--json"), self.keys[twin])
        assert resumed["accuracy"] == self.results[f"{twin}@1"]["accuracy"]

    @rule(data=st.data(), order=st.integers(0, 2))
    def reuse_a_checkpoint_in_another_order(self, data, order):
        keys = self.keys[self.pick(data)] | {"data.base_classes": "[c,a,d,b]"}
        if own := self.start(keys):
            weights = f"store/runs/{own['run']}/checkpoint.safetensors"
            if taken := self.start(keys | {"data.class_seed": order}, "--checkpoint", weights):
                self.keys[taken["run"]] = None
                same = {"data.hold_out", "data.base_shot"}.isdisjoint(keys)
                assert not same or taken["accuracy"][0] == pytest.approx(own["accuracy"][0])

    @rule(data=st.data(), name=st.sampled_from(CLASSIFIERS), options=some_of(OPTIONS))
    def evaluate(self, data, name, options):
        run, typed = self.pick(data), [word for pair in options.items() for word in pair]
        self.keep(fscil("eval", run, f"incremental.name={name}", *typed, "--json"))

    @rule(data=st.data(), option=st.sampled_from(["--way", "--shot"]), count=st.integers(1, 2))
    def regroup_uneven_sessions(self, data, option, count):
        uneven = {"data.base_classes": 4, "data.way": "[1,3]", "data.shot": "[3,1]"}
        if own := self.start(self.keys[self.pick(data)] | uneven):
            self.keep(fscil("eval", own["run"], option, count, "--json"))

    @rule(data=st.data(), key=st.sampled_from(["transductive=true", "unlabelled=1"]))
    def declare_another_setting(self, data, key):
        self.keep(
            fscil(
                "eval",
                self.pick(data),
                "incremental.name=class_mean",
                f"incremental.{key}",
                "--json",
            )
        )

    @rule(data=st.data())
    def a_session_sees_only_its_own_images(self, data):
        own = stored(run := self.pick(data))
        self.keep(fscil("eval", run, "incremental.name=spy", "--json"))
        for session in range(own["train_sessions"].max() + 1):
            rows = own["train_sessions"] == session
            seen = np.load(f"seen-{own['train_labels'][rows].min()}.npz")
            assert sorted(map(bytes, seen["features"])) == sorted(
                map(bytes, own["train_features"][rows])
            )
        assert not {*own["train_digests"][own["train_sessions"] >= 0]} & {*own["test_digests"]}

    @rule(data=st.data())
    def a_grid_never_sees_test_images(self, data):
        run = self.pick(data)
        grid = fscil("eval", run, "incremental.name=whitened", "incremental.shrinkage=0.1,1")
        assert (grid is not None) == ("data.hold_out" in self.keys[run])

    @rule(data=st.data(), names=st.permutations(CLASSIFIERS), seeds=some_of(SEEDS))
    def sweep(self, data, names, seeds):
        """The second sweep reuses the runs of the first."""
        keys = self.keys[self.pick(data)] | seeds
        keys.pop("incremental.steps", None)
        for name in names[:2]:
            sweep, own = f"sweep{len(self.sweeps)}", words(keys | {"incremental.name": name})
            if fscil("sweep", "own/icarl", *own, "--name", sweep, "--device", "cpu"):
                self.sweeps.append(sweep)
                check_captions(sweep)

    @precondition(lambda self: self.sweeps)
    @rule(data=st.data(), names=st.permutations(CLASSIFIERS))
    def a_study_is_its_evaluations(self, data, names):
        sweep, both = data.draw(st.sampled_from(self.sweeps)), ",".join(names[:2])
        if study := fscil("eval", sweep, f"incremental.name={both}", "--draws", 2, "--json"):
            for row in json.loads(study)["rows"]:
                file = "store/runs/{}/results/{}.json".format(*row["results"][0].split("@"))
                name = json.loads(Path(file).read_bytes())["incremental"]["name"]
                alone = (api.evaluate(r, f"incremental.name={name}", draws=2) for r in row["runs"])
                assert row["last"] == pytest.approx(np.mean([each["last"] for each in alone]))
            assert fscil("eval", sweep)
            check_captions(sweep)

    @rule(data=st.data())
    def scores_and_open_set_metrics_agree(self, data):
        run = self.pick(data)
        own, scores = self.results[f"{run}@1"], api.scores(run)
        for session, accuracy in enumerate(own["accuracy"]):
            right = scores[f"scores_{session}"].argmax(1) == scores[f"labels_{session}"]
            assert 100 * right.mean() == pytest.approx(accuracy)
        asked = self.keep(fscil("eval", run, "--metric", "auroc", "--json"))
        assert (asked["accuracy"], asked["metrics"]["auroc"][-1]) == (own["accuracy"], None)

    @rule(data=st.data())
    def teach(self, data):
        run, name = self.pick(data), next(self.names)
        taught = self.keep(
            fscil("teach", run, "new/train", "--test", "new/test", "--name", name, "--json")
        )
        assert taught is None or taught["accuracy"][:-1] == self.results[f"{run}@1"]["accuracy"]

    @rule(data=st.data())
    def an_untouched_pack_verifies(self, data):
        run, there = data.draw(st.sampled_from(list(self.keys))), next(self.names)
        assert (
            fscil(
                "pack", data.draw(st.sampled_from([run, f"{run}@1"])), "-o", "pack.zip", "--force"
            )
            is not None
        )
        assert fscil("verify", "pack.zip") is not None
        assert fscil("unpack", "pack.zip", "--store", there) is not None
        tables = (fscil("compare", run, "--format", "csv", "--store", s) for s in ("store", there))
        assert len(set(tables)) == 1

    @invariant()
    def every_way_gives_the_same_numbers(self):
        while self.unchecked:
            result = self.results[name := self.unchecked.pop()]
            tables = {
                f: fscil("compare", name, "--format", f) for f in ("csv", "markdown", "latex")
            }
            (row,) = csv.DictReader(tables.pop("csv").splitlines())
            for session, accuracy in enumerate(result["accuracy"]):
                assert row[f"s{session}"] == f"{accuracy:.2f}"
                assert all(f"{accuracy:.2f}" in text for text in tables.values())
            check_captions(name)
            printed, keys = re.sub(r"(?m)^%.*", "", tables["latex"]), self.keys[result["run"]] or {}
            assert all(key in printed for key in keys.keys() & {"data.resolution"})
            classes, shots, _ = result["tested"]
            assert result["shot"] in (None, *{*shots}) and (
                not result["shot"] or len({*shots}) == 1
            )
            assert result["way"] is None or {*map(len, classes[1:-1])} <= {result["way"]}
            is_own = not any(map(result.get, ("way", "shot", "draws", "hold_out")))
            if is_own and result["incremental"]["name"] == "class_mean":
                bounds = class_mean_accuracies(result["run"])
                for accuracy, (least, most) in zip(result["accuracy"], bounds, strict=True):
                    assert least - 1e-6 <= accuracy <= most + 1e-6

    @invariant()
    def rows_share_a_table_only_if_tested_alike(self):
        tables = defaultdict(set)
        if self.results:
            rows = json.loads(fscil("compare", *self.results, "--per-seed", "--format", "json"))
            for row in rows["rows"]:
                tables[row["dataset"]].add(self.results[row["results"][0]]["tested"])
        assert all(len(tests) == 1 for tests in tables.values()), list(tables)

    @invariant()
    def the_lists_show_what_compare_does(self):
        watcher = StoreWatcher(store := Store(Path("store").absolute()))
        watcher.poll()
        for row in grouped(store, watcher.sweeps, watcher.listings, []):
            if row.status.state == "done":
                first, *others = api.compare(row.run.name)  # a grid has no one accuracy
                assert row.headline()["last"] == (None if others else pytest.approx(first["last"]))
        assert not any("icarl" in each["recipe"] for each in api.runs())


class Studies(InProject):
    """Sweeps that grow, overlap and lose results. A table depends only on what was asked.

    The numbers that it must show come from plain runs and evaluations in another store.
    """

    NAMES = st.sampled_from(["first", "second"])
    OWN = st.sampled_from([("class_mean", None), ("teen", 0.9)])
    BASE = ("own/icarl", "data.root=one/photos", "method.name=baseline")
    alone: ClassVar[dict] = {}

    def __init__(self):
        super().__init__()
        self.asked = {}  # by the sweep's name: its classifier, shots, seeds and evaluations
        self.names = (f"run{number}x" for number in count())

    @staticmethod
    def classifier(name, shift):
        return [f"incremental.name={name}", *([f"incremental.shift={shift}"] if shift else [])]

    def last_alone(self, shot, seed, name, shift, draws):
        run, store = f"{shot}-{seed}", self.inputs / "alone"
        if not (store / "runs" / run).exists():
            api.run(*self.BASE, f"data.shot={shot}", seed=seed, name=run, store=store, quiet=True)
        if (key := (run, name, shift, draws)) not in self.alone:
            words = self.classifier(name, shift)
            self.alone[key] = api.evaluate(run, words, draws=draws, store=store)["last"]
        return self.alone[key]

    def expected(self, sweep):
        own, shots, seeds, evaluations = self.asked[sweep]
        draws = evaluations[-1][1] if evaluations else None
        classifiers = {own} if draws is None else set()
        for name in (name for names, its in evaluations if its == draws for name in names):
            classifiers.add(own if name == own[0] else (name, 0.1 if name == "teen" else None))
        lasts = {
            (shot, *each, draws, seeds): [
                self.last_alone(shot, s, *each, draws) for s in range(seeds)
            ]
            for shot in shots
            for each in classifiers
        }
        return sorted(((key, round(np.mean(each), 6)) for key, each in lasts.items()), key=repr)

    def shown(self, sweep):
        printed, told = printed_and_told("compare", sweep, "--format", "json")
        rows = []
        for row in json.loads(printed)["rows"] if printed else []:
            run, number = row["results"][0].split("@")
            result = json.loads(Path(f"store/runs/{run}/results/{number}.json").read_bytes())
            settings, draws = (
                result["incremental"],
                result["draws"] and len(result["draws"]["last"]),
            )
            key = what_was_tested(run, number)[1][0], settings["name"], settings.get("shift"), draws
            rows.append(((*key, len(row["runs"])), round(row["last"], 6)))
        return sorted(rows, key=repr), told

    def start_sweep(self, sweep, own, shots, seeds):
        words = [*self.classifier(*own), f"data.shot={','.join(map(str, shots))}", "--seeds", seeds]
        return fscil("sweep", *self.BASE, *words, "--name", sweep, "--device", "cpu")

    def start_study(self, sweep, names, draws):
        options = ["--draws", draws] if draws else []
        return fscil("eval", sweep, f"incremental.name={','.join(names)}", *options)

    def pick(self, data):
        return data.draw(st.sampled_from(list(self.asked)))

    @initialize(own=OWN, seeds=st.integers(1, 2), is_studied=st.booleans())
    def first_sweep(self, own, seeds, is_studied):
        self.sweep("first", own, [2], seeds)
        if is_studied:
            assert self.start_study("first", CLASSIFIERS[:2], 2)
            self.asked["first"][3].append((CLASSIFIERS[:2], 2))

    @rule(own=OWN, shot=st.integers(1, 2), seed=st.integers(0, 2))
    def run(self, own, shot, seed):
        words = [*self.classifier(*own), f"data.shot={shot}", "--seed", seed]
        assert fscil("run", *self.BASE, *words, "--name", next(self.names))

    @rule(sweep=NAMES, own=OWN, shots=st.sampled_from([[2], [2, 1]]), seeds=st.integers(1, 3))
    def sweep(self, sweep, own, shots, seeds):
        own, earlier_shots, _, evaluations = self.asked.get(sweep, (own, [], 0, []))
        shots = max(shots, earlier_shots, key=len)
        if self.start_sweep(sweep, own, shots, seeds):  # wider in shots, it may not lose seeds
            self.asked[sweep] = own, shots, seeds, evaluations

    @rule(
        data=st.data(),
        names=st.lists(st.sampled_from(CLASSIFIERS[:3]), min_size=1, max_size=2, unique=True),
        draws=st.sampled_from([None, 2, 2]),
    )
    def study(self, data, names, draws):
        if self.start_study(sweep := self.pick(data), names, draws):
            self.asked[sweep][3].append((names, draws))

    @rule(data=st.data(), again=st.booleans())
    def add_a_seed(self, data, again):
        own, shots, seeds, evaluations = self.asked[sweep := self.pick(data)]
        self.sweep(sweep, own, shots, min(seeds + 1, 4))
        if again and evaluations:
            assert self.start_study(sweep, *evaluations[-1])

    @rule(data=st.data(), all_with_draws=st.booleans())
    def lose_results(self, data, all_with_draws):
        files = sorted(Path("store/runs").glob("*/results/*.json"))
        drawn = [file for file in files if json.loads(file.read_bytes())["draws"]]
        lost = drawn if all_with_draws or not files else [data.draw(st.sampled_from(files))]
        for file in lost:
            assert fscil("rm", f"{file.parents[1].name}@{file.stem}") is not None

    @rule(data=st.data())
    def lose_a_run(self, data):
        if runs := [each["run"] for each in api.runs()]:
            assert fscil("rm", data.draw(st.sampled_from(runs))) is not None

    @rule(data=st.data())
    def the_commands_that_it_names_make_it_whole(self, data):
        _, told = self.shown(sweep := self.pick(data))
        for command in re.findall(r"(?:run:|&&) fscil ([^&]+)", " ".join(told.split())):
            assert fscil(*shlex.split(command), "--device", "cpu")
        assert "run: fscil" not in told or self.shown(sweep)[0] == self.expected(sweep)

    @rule(data=st.data())
    def asking_again_makes_it_whole(self, data):
        own, shots, seeds, evaluations = self.asked[sweep := self.pick(data)]
        assert self.start_sweep(sweep, own, shots, seeds)
        assert all(self.start_study(sweep, *each) for each in evaluations)
        assert self.shown(sweep)[0] == self.expected(sweep), "not whole"

    @invariant()
    def a_table_is_the_one_asked_for_or_says_what_it_lacks(self):
        for sweep, (own, *_) in self.asked.items():
            (rows, told), expected = self.shown(sweep), self.expected(sweep)
            kinds, asked = ([key[:4] for key, _ in each] for each in (rows, expected))
            assert len(set(kinds)) == len(kinds), "a row is split"
            is_own = all(kind[1:] == (*own, None) for kind in kinds)
            assert set(kinds) <= set(asked) or (is_own and told), "a row has other settings"
            assert rows == expected or told, "it lacks results without a word"
            if not rows:
                record = json.loads(Path(f"store/sweeps/{sweep}.json").read_bytes())
                firsts = (
                    Path("store/runs", run, "results/1.json") for run in record["cells"][0]["runs"]
                )
                settings = (json.loads(f.read_bytes())["incremental"] for f in firsts if f.exists())
                assert own not in ((s["name"], s.get("shift")) for s in settings), "it is hidden"

    @rule(data=st.data())
    def captions_count_what_was_run(self, data):
        check_captions(self.pick(data))

    @invariant()
    def no_sweep_trains_a_model_that_the_store_has(self):
        trained = defaultdict(list)
        for run in api.runs():
            if b'"train"' in Path("store/runs", run["run"], "events.jsonl").read_bytes():
                trained[run["seed"]].append(run["run"])
        assert all(name.startswith("run") for names in trained.values() for name in names[1:])


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    make_inputs(tmp_path, monkeypatch)
    monkeypatch.setattr(InProject, "inputs", tmp_path, raising=False)


def test_every_key_of_the_protocol_is_drawn():
    assert set(api.DataSource.model_fields) - {"name"} <= set(DATA)


@pytest.mark.slow
@pytest.mark.parametrize("machine", [Commands, Studies])
def test_any_sequence_of_commands_keeps_the_rules(inputs, machine):
    minutes = float(os.environ.get("FSCIL_MINUTES", 0))
    chosen = settings(
        max_examples=8,
        stateful_step_count=10,
        derandomize=False,
        phases=[Phase.generate],  # shrinking would take many minutes, and the steps are printed
        suppress_health_check=list(HealthCheck),
    )
    deadline = time.monotonic() + 60 * minutes
    for number in count(int(os.environ.get("FSCIL_FIRST_SEED", 0))):
        print("seed", number)
        run_state_machine_as_test(seed(number)(lambda: machine()), settings=chosen)
        if time.monotonic() > deadline:
            break
