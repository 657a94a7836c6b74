"""Choosing and waiting for one of two stand-in cards, with masks, strangers and several stores."""

from contextlib import closing, suppress
from pathlib import Path
from types import SimpleNamespace

import pynvml
import pytest

from fscil_tui.dashboard import machine
from fscil_tui.runner import device_queue
from fscil_tui.runner.launching import Launch, create_run
from fscil_tui.runner.recorder import Recorder
from fscil_tui.runner.stopping import StopRequest
from fscil_tui.store.records import Status
from fscil_tui.store.store import Store
from fscil_tui.sweeps import local
from fscil_tui.sweeps.queueing import enlist
from fscil_tui.training.device import best_device
from tests.support import cards as stand_ins
from tests.support.sweeps import planned

LARGE = "cifar100/ctrl"  # a few GiB, where the digits need little more than a context


class Waits(Exception):  # noqa: N818
    pass


@pytest.fixture
def cards(monkeypatch):
    """By CUDA's numbers. Whatever would sleep raises `Waits` instead."""

    def sleep(seconds):
        raise Waits

    monkeypatch.setattr(device_queue, "time", SimpleNamespace(sleep=sleep))
    # The queue asks another process, which would not see the stand-ins.
    monkeypatch.setattr(device_queue, "_LIST_DEVICES", "raise SystemExit(1)")
    yield stand_ins.plug_in(monkeypatch)[::-1]
    stand_ins.forget()


@pytest.fixture
def start(cards, store, monkeypatch):
    """Start a run, or let it look again. Returns the number of its card, or None if it waits."""

    def start(name, mask="0,1", *, queue=False, device="auto", recipe="digits/clom", store=store):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", mask)
        if not (run := store.run(name)).path.exists():
            create_run(store, Launch(recipe, name=name, device=device, wait_turn=queue))
        with closing(Recorder(run, lambda event: None)) as recorder, suppress(Waits):
            candidates = device_queue.candidates_for(store, run, device)
            taken = device_queue.take_device(store, run, candidates, recorder, StopRequest(run, []))
            number = int(mask.split(",")[int(taken.removeprefix("cuda:"))])
            assert run.status().gpu_uuid == f"GPU-{cards[number].uuid}"
            return number
        return None

    return start


def finish(store, name):
    Status(state="done").write(store.run(name).status_file)


def test_a_run_waits_only_for_its_own_card_whatever_each_calls_it(start, store):
    assert start("first", "0") == 0
    assert start("same", "0", queue=True) is None
    assert start("other", "1", queue=True) == 1
    finish(store, "first")
    assert start("same", "0", queue=True) == 0


@pytest.mark.parametrize("queue", [False, True])
def test_an_unmasked_run_leaves_a_masked_runs_card_alone(start, queue):
    assert start("masked", "1") == 1
    assert start("reversed", "1,0", queue=queue) == 0


def test_an_older_run_holds_back_only_a_card_that_it_can_take(start, store):
    assert [start("busy", "0"), start("older", "0", queue=True)] == [0, None]
    assert start("younger", queue=True) == 1
    assert start("youngest", queue=True) is None
    finish(store, "busy")
    assert [start("youngest", queue=True), start("older", "0", queue=True)] == [None, 0]


@pytest.mark.parametrize(
    ("loads", "taken"),
    [
        ([(79, 100), (0, 0)], 1),
        ([(79, 0), (10, 100)], 1),  # memory goes before speed
        ([(10, 100), (20, 0)], 1),
        ([(70, 0), (60, 100)], 1),
        ([(0, 0), (0, 0)], 0),
    ],
)
def test_auto_asks_what_strangers_use(start, cards, loads, taken):
    for card, load in zip(cards, loads, strict=True):
        card.used, card.percent = load
    assert (start("run"), best_device("auto")) == (taken, f"cuda:{taken}")


def test_auto_rather_shares_a_card_with_our_own_run_than_take_a_full_one(start, cards):
    cards[0].used = 79
    assert [start("first"), start("second")] == [1, 1]


@pytest.mark.slow
def test_a_queued_run_waits_for_room_for_its_own_step(start, cards, store):
    cards[0].used, cards[1].used = 78.5, 79.9
    assert start("large", queue=True, recipe=LARGE) is None
    assert "GiB of memory on cuda:0 or cuda:1" in store.run("large").log_file.read_text()
    assert start("small", queue=True, store=Store(Path("other").absolute())) == 0
    cards[1].used = 70
    assert start("large", queue=True, recipe=LARGE) == 1


def test_a_run_whose_need_is_unknown_waits_for_half_a_card(start, cards):
    cards[0].used = cards[1].used = 41
    assert start("run", queue=True, recipe="digits/icarl") is None
    cards[1].used = 39
    assert start("run", queue=True, recipe="digits/icarl") == 1


def test_another_stores_run_counts_by_what_it_uses(start, cards):
    assert start("theirs", store=Store(Path("other").absolute())) == 0
    cards[0].used, cards[0].percent = 3, 90
    assert [start("ours", queue=True), start("next", queue=True)] == [1, 0]


def test_without_nvml_the_stores_own_runs_still_count(start, monkeypatch):
    def missing():
        raise pynvml.NVMLError(pynvml.NVML_ERROR_LIBRARY_NOT_FOUND)

    monkeypatch.setattr(pynvml, "nvmlInit", missing)
    assert [start(name, queue=True) for name in "abc"] == [0, 1, None]


def test_a_sweep_leaves_out_a_crowded_card_and_waits_if_all_are(cards, store):
    devices, told = local.devices_for("auto"), []
    runs = enlist(store, planned(store, seeds=2), devices)

    def turn(wait):
        taken = local.take_turn(store, runs, devices, [], told.append, wait=wait)
        return [each.name for each in taken]

    assert (turn(wait=True), told) == (["cuda:0", "cuda:1"], [])
    cards[0].used = 79
    assert (turn(wait=True), "leaving out cuda:0" in told[0]) == (["cuda:1"], True)
    cards[1].used = 60
    assert turn(wait=False) == ["cuda:1"]
    with pytest.raises(Waits):
        turn(wait=True)


def test_a_sweep_on_one_card_keeps_no_run_from_the_other(start, store, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    enlist(store, planned(store, seeds=3), local.devices_for("auto"))
    assert [start("same", "0", queue=True), start("other", "1", queue=True)] == [None, 1]


def test_the_dashboard_names_cards_as_nvidia_smi_does(start, cards, store):
    start("a", "0"), start("b", "1")
    cards[0].used, cards[0].percent = 12, 97
    a, b = (store.run(name).status() for name in "ab")
    assert (a.device, b.device) == ("cuda:0", "cuda:0")
    assert (machine.device_words(a), machine.device_words(b)) == ("GPU 1", "GPU 0")
    assert machine.load_words(a) == "GPU 1: 97%  12.0/80 GiB"
    assert machine.device_words(a.model_copy(update={"gpu_uuid": "GPU-elsewhere"})) == "GPU"
