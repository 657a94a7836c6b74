import os
import time

import pytest
import torch
import torchvision

from fscil_tui.store import liveness
from fscil_tui.store.records import Owner, Status
from fscil_tui.sweeps.slurm import Allocation, fetch_weights, minutes_in
from tests.support import slurm_cluster
from tests.support.helpers import TINY, invented_run, wait_for
from tests.support.projects import plugin_files
from tests.support.slurm_cluster import slurm
from tests.support.sweeps import planned

ON_SLURM = ["--slurm", "--gpus", 0, "--cpus", 1]


@pytest.fixture(scope="module")
def cluster():
    if not slurm_cluster.can_start():
        pytest.skip("needs Debian's slurmctld, slurmd, slurm-client and munge")
    with pytest.MonkeyPatch.context() as monkeypatch, slurm_cluster.cluster(monkeypatch):
        yield


@pytest.fixture(autouse=True)
def fresh_queue(monkeypatch):
    monkeypatch.setattr(liveness, "QUEUE_SECONDS", 0.05)


@pytest.mark.slow
def test_an_array_survives_pre_emption_and_a_time_limit(cluster, fscil, store, monkeypatch, hold):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    keys = [word.replace("epochs=2", "epochs=8") for word in TINY]
    mine = ["method.name=mine", *plugin_files()]
    words = ["sweep", "digits/clom", *keys, *mine, "--seeds", 2, *ON_SLURM, "--json"]
    run, cancelled = map(store.run, fscil(*words, "--detach").json()["cells"][0]["runs"])
    job = run.status().owner.job
    assert "0 to do" in fscil(*words, "--detach").err
    assert cancelled.status().state == "queued"
    slurm("scancel", cancelled.status().owner.job)
    wait_for(lambda: cancelled.status().state == "died")
    assert "Slurm" in cancelled.status().message

    pre_empt = ["sbatch", "--partition=urgent", "--output=/dev/null", "--wrap=true"]
    warn_of_the_limit = ["scancel", "--signal=USR2", job]
    for starts, interruption in enumerate((pre_empt, warn_of_the_limit), 1):
        wait_for(
            lambda n=starts: (
                run.log_file.exists() and run.log_file.read_text().count("training on") == n
            )
        )
        slurm(*interruption)
        wait_for(lambda n=starts: run.log_file.read_text().count("stopped") == n)
    hold.unlink()
    wait_for(lambda: run.status().state == "done")
    assert run.log_file.read_text().count("from step") == 2
    assert run.status().owner.job == job

    assert fscil(*words).json()["cells"][0]["finished"] == 2


@pytest.mark.slow
def test_slurms_refusal_is_passed_on(cluster, fscil, store):
    refused = fscil("sweep", "digits/clom", *ON_SLURM, "--partition", "nowhere")
    assert refused.code == 2
    assert "invalid partition" in refused.err.lower()
    assert store.runs()[0].status().state == "stopped"


@pytest.mark.slow
def test_options_reach_sbatch(cluster):
    found = Allocation("gpu", 90, "a100:1", 4, ["account=lab", "--exclusive"]).parameters()
    assert (found["partition"], found["time"], found["gres"]) == ("gpu", 90, "gpu:a100:1")
    assert found["additional_parameters"] == {"requeue": True, "account": "lab", "exclusive": True}
    assert list(map(minutes_in, ["90", "2:00:00", "1-00:10:30"])) == [90, 120, 1451]


@pytest.mark.parametrize(("silent", "state"), [(30, "running"), (300, "died")])
def test_without_slurm_a_heartbeat_tells_of_other_hosts(store, monkeypatch, silent, state):
    monkeypatch.setenv("PATH", "")
    run = invented_run(store, "far")
    owner = Owner(host="node17", pid=1, started=0, job="12_3")
    Status(state="running", owner=owner).write(run.status_file)
    os.utime(run.status_file, (time.time() - silent,) * 2)
    assert run.status().state == state


@pytest.mark.parametrize(
    ("squeue", "state"),
    [
        ("sleep 5", "queued"),
        ("echo 'Unable to contact slurm controller' >&2; exit 1", "queued"),
        ('[ "$5" = --jobs=41 ] && echo 41_2', "queued"),
        ("echo 41_3", "died"),
        ("echo 'Invalid job id specified' >&2; exit 1", "died"),
    ],
)
def test_only_slurms_answer_ends_a_waiting_run(store, tmp_path, monkeypatch, squeue, state):
    (script := tmp_path / "squeue").write_text(f"#!/bin/sh\n{squeue}\n")
    script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(liveness, "ANSWER_SECONDS", 1)
    liveness._slurm_jobs.cache_clear()
    run = invented_run(store, "waiting")
    owner = Owner(host="login", pid=1, started=0, job="41_2")
    Status(state="queued", owner=owner).write(run.status_file)
    os.utime(run.status_file, (0, time.time() - 3600))
    assert run.status().state == state
    monkeypatch.setenv(liveness.JOB_VARIABLE, "41_2")
    assert run.status().state == "queued"  # a job trusts its own id


def test_weights_are_fetched_before_the_jobs_and_stdout_stays_clean(store, monkeypatch, capsys):
    fetched = []

    def download(url, **options):
        print("Downloading:", url)
        fetched.append(url)
        return torchvision.models.resnet18().state_dict()

    monkeypatch.setattr(torch.hub, "load_state_dict_from_url", download)
    keys = ["backbone.name=resnet18", "backbone.weights=imagenet", "train.lr=0.1,0.2"]
    fetch_weights(store, planned(store, *keys, seeds=2))
    assert (len(fetched), capsys.readouterr().out) == (1, "")
