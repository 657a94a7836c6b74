"""Disks, devices and files that fail: a message with the cause and the hint, and nothing lost."""

import errno
import json
import os
import re
import resource
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
import torch

from fscil_tui.errors import InputError
from fscil_tui.evaluation.stored_runs import evaluate
from fscil_tui.store import lifecycle
from fscil_tui.training.step import Step
from tests.support.helpers import FSCIL, TINY, invented_run
from tests.support.images import save_noise


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@contextmanager
def no_file_beyond(size):
    """Writes fail part of the way through, as on a disk that fills. Python ignores the signal."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["clom", "frozen"], ids=["checkpoint", "features"])
def test_a_write_that_fails_is_explained_and_resumes(fscil, trained, method):
    finished = contents(trained.runs_folder)
    with no_file_beyond(60_000):
        failed = fscil("run", "digits/clom", *TINY[2:], f"method.name={method}", "--name", "new")
    assert failed.code == 1
    assert "File too large" in failed.err
    assert "Then: fscil resume new" in failed.err
    assert trained.run("new").status().state == "failed"
    assert not list(trained.path.rglob("*.tmp"))
    assert finished.items() <= contents(trained.runs_folder).items()
    assert len(fscil("resume", "new", "--json").json()["accuracy"]) == 3


@pytest.mark.parametrize(
    ("number", "hint"), [(errno.ENOSPC, "Free some space"), (errno.EROFS, "copy it")]
)
def test_a_store_that_takes_no_write_can_still_be_read(fscil, trained, monkeypatch, number, hint):
    def refuse(path, *arguments, **keywords):
        raise OSError(number, os.strerror(number), str(path))

    before = contents(trained.runs_folder)
    for writing in ("write_text", "touch", "rename"):
        monkeypatch.setattr(Path, writing, refuse)
    for line in ("runs", "show clom", "compare", "analyze clom"):
        assert fscil(*line.split()).code == 0
    for line in (
        "run digits/clom",
        "eval clom",
        "resume clom",
        "rm clom",
        "sweep digits/clom --device cpu",
    ):
        refused = fscil(*line.split())
        assert refused.code == 2, line
        assert os.strerror(number) in refused.err
        assert hint in refused.err
    assert contents(trained.runs_folder) == before


@pytest.mark.parametrize(
    "error",
    [torch.OutOfMemoryError("CUDA out of memory."), RuntimeError("CUBLAS_STATUS_ALLOC_FAILED")],
)
def test_too_little_memory_is_explained(fscil, monkeypatch, error):
    def exhausted(*arguments, **keywords):
        raise error

    monkeypatch.setattr(Step, "forward", exhausted)
    failed = fscil("run", "digits/clom", *TINY)
    assert failed.code == 1
    assert "ran out of memory. Free it and resume" in failed.err


def test_a_missing_device_is_named_and_another_takes_over(fscil, trained):
    run = trained.run("clom")
    expected = run.result(1).accuracy
    run.features_file.unlink()
    refused = fscil("resume", "clom", "--device", "cuda:99")
    assert (refused.code, "cuda:99 is not available here; choose" in refused.err) == (2, True)
    assert fscil("resume", "clom", "--device", "cpu", "--json").json()["accuracy"] == expected


@pytest.mark.slow
@pytest.mark.parametrize("share", [0, 0.5, 0.999])
def test_cut_features_are_rebuilt_and_a_cut_checkpoint_harms_no_result(fscil, trained, share):
    run = trained.run("clom")
    expected = run.result(1).accuracy
    os.truncate(run.features_file, int(share * run.features_file.stat().st_size))
    assert "Rebuild it with: fscil resume clom" in fscil("eval", "clom").err
    assert fscil("resume", "clom").code == 0
    assert fscil("eval", "clom", "--json").json()["accuracy"] == expected

    os.truncate(run.checkpoint_file, int(share * run.checkpoint_file.stat().st_size))
    assert fscil("eval", "clom", "--json").json()["accuracy"] == expected
    run.features_file.unlink()
    assert "is damaged" in fscil("resume", "clom").err
    run.checkpoint_file.unlink()
    assert "would not be those of its results" in fscil("resume", "clom").err
    assert fscil("show", "clom", "--json").json()["accuracy"] == expected


def test_a_result_never_lands_in_a_namesake(trained):
    def replace_the_run(session, metrics):
        if session == 2:
            lifecycle.remove(trained, trained.run("clom"))
            invented_run(trained, "clom")

    with pytest.raises(InputError, match="was removed"):
        evaluate(trained.run("clom"), on_session=replace_the_run)
    assert trained.run("clom").result_numbers() == [1]


def test_a_sweeps_record_cannot_name_a_run_outside_the_store(store):
    (store.path / "sweeps").mkdir(parents=True)
    for name, run in (("good", "a-run"), ("bad", "../../elsewhere")):
        cell = {"values": {}, "incremental": {}, "runs": [run]}
        record = {"name": name, "words": [], "seeds": 1, "cells": [cell]}
        (store.path / "sweeps" / f"{name}.json").write_text(json.dumps(record))
    assert [sweep.name for sweep in store.sweeps()] == ["good"]


@pytest.mark.slow
def test_eight_processes_on_one_store_lose_nothing(trained, tmp_path):
    save_noise(tmp_path / "images")
    own = ["data.root=images", "data.base_classes=2", "data.way=1", "data.shot=2"]
    named = ["run", "digits/clom", *TINY, "--name", "wanted"]
    commands = [
        *(named, [*named, "seed=1"], ["run", "digits/clom", *TINY]),
        *(["eval", "clom", f"incremental.name={name}"] for name in ("teen", "whitened")),
        *(["data", "prepare", "folder", *own] for _ in range(2)),
        ["rm", "ctrl", "--yes"],
    ]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen([*FSCIL, *words], **quiet) for words in commands]
    errors = [process.communicate()[1] for process in processes]
    codes = [process.returncode for process in processes]
    assert (sorted(codes[:2]), codes[2:]) == ([0, 2], [0] * 6), errors
    # The wording depends on how far the other has come.
    assert re.search("'wanted' exists|wanted is already", errors[codes.index(2)])
    states = {run.name: run.status().state for run in trained.runs()}
    assert states == {"clom": "done", "wanted": "done", "digits-clom-1": "done"}
    kept = [result.incremental["name"] for result in trained.run("clom").results().values()]
    assert sorted(kept) == ["class_mean", "teen", "whitened"]
    (pack,) = (trained.data_folder / "prepared").iterdir()
    assert (pack / "images.npy").exists()
