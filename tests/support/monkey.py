"""A seeded monkey at the dashboard, while runs start, log, finish and are deleted."""

import asyncio
import json
import os
import random
import shutil
from collections import Counter

from textual import events
from textual.geometry import Size
from textual.keys import _character_to_key
from textual.widgets import Input

from fscil_tui.dashboard.app import Dashboard
from fscil_tui.dashboard.commands import Finished
from fscil_tui.store.liveness import owner_of
from fscil_tui.store.records import Status

MOVES = [
    "enter",
    "enter",
    "escape",
    "escape",
    "escape",
    "up",
    "down",
    "down",
    "left",
    "right",
    "tab",
    "space",
    "home",
    "end",
]
KEYS = [*MOVES, *MOVES, *"cceeaivvNnDdflLymoOpsrxwbt12345?/+-[]", "ctrl+r", "ctrl+f"]
SIZES = [(80, 24), (100, 30), (120, 36), (160, 48), (200, 60), (40, 10), (3, 2)]
STEPS = 150  # of one dashboard, which is then quit
MOST_RUNS = 14


class Monkey:
    def __init__(self, store, seed):
        self.store, self.random, self.counts = store, random.Random(seed), Counter()
        self.originals = shutil.copytree(store.path, store.path.with_name("originals"))

    async def play(self):
        shutil.copytree(self.originals, self.store.path, dirs_exist_ok=True)
        app = Dashboard(self.store)
        async with app.run_test(size=self.random.choice(SIZES[:3]), notifications=True) as pilot:
            for _ in range(STEPS):
                if not app.is_running:  # it has crashed, and leaving the block says how
                    break
                self.counts[type(app.screen).__name__] += 1
                chance = self.random.random()
                if chance < 0.2:
                    self.change_the_store()
                elif chance < 0.25:
                    size = Size(*self.random.choice(SIZES))
                    app._driver._size = size
                    app.post_message(events.Resize(size, size))
                else:  # several at once, as a quick typist or a busy machine has them
                    for key in self.random.choices(KEYS, k=self.random.choice([1, 1, 1, 2, 4])):
                        self.press(app, key)
                await asyncio.sleep(self.random.choice([0, 0.01, 0.03, 0.15]))
                if self.random.random() < 0.3:
                    await pilot.pause(0)  # so that the keys do not pile up
            await app.action_quit()
            await asyncio.sleep(0.5)

    def press(self, app, key):
        if key == "/" and (isinstance(app.focused, Input) or len(app.screen_stack) > 2):
            return  # in a file's name, it could lead out of the test's folder
        name = _character_to_key(key) if len(key) == 1 else key
        event = events.Key(name, key if len(key) == 1 else " " if key == "space" else None)
        event.set_sender(app)
        app._driver.send_message(event)

    async def answer(self, words):
        """Stands in for `Commands.run`, so that nothing trains or downloads."""
        await asyncio.sleep(self.random.choice([0, 0.05, 0.5]))
        if self.random.random() < 0.3 or words[0] == "reproduce":
            return Finished(False, "", "refused [/x]")
        if words[0] == "rm":
            for each in words[1:]:
                shutil.rmtree(self.store.run(each).path, ignore_errors=True)
        return Finished(True, self.start().name if words[0] == "run" else "", "")

    def change_the_store(self):
        runs = [self.store.run(name) for name in self.store.names()]
        change = self.random.choice([self.log, self.log, self.finish, self.delete, self.evaluate])
        if not runs or (len(runs) < MOST_RUNS and self.random.random() < 0.25):
            self.start()
        else:
            change(self.random.choice(runs))

    def start(self):
        run = self.store.run(f"new-{self.random.randrange(MOST_RUNS)}")
        shutil.rmtree(run.path, ignore_errors=True)
        left_out = shutil.ignore_patterns("results", "events.jsonl", "log.txt")
        shutil.copytree(self.originals / "runs" / "ctrl", run.path, ignore=left_out)
        changes = {"created": 2e9 * self.random.random()}
        run.info().model_copy(update=changes).write(run.info_file)
        Status(state="queued", owner=owner_of()).write(run.status_file)
        return run

    def log(self, run):
        step, terms = self.random.randrange(1, 99), self.random.choice(["a", "ab", "abc"])
        event = {"kind": "train", "step": step, "steps_per_epoch": 10, "lr": 0.1, "accuracy": 9}
        event |= {"losses": {term: self.random.gauss(0, 9) for term in terms}}
        preview = {"kind": "preview", "epoch": step // 10, "accuracy": [50, 40, 30]}
        with run.events_file.open("a") as lines, run.log_file.open("a") as log:
            print(
                json.dumps(event | {"images_per_second": 9}),
                json.dumps(preview),
                sep="\n",
                file=lines,
            )
            print("12:00:00 [/x] a line", file=log)
        numbers = {"epoch": step / 10, "epochs": 10, "loss": 1.0}
        Status(state="running", phase="training", owner=owner_of(), **numbers).write(
            run.status_file
        )

    def finish(self, run):
        state = self.random.choice(["done", "done", "failed", "stopped"])
        if state == "done":
            results = self.originals / "runs" / "ctrl" / "results"
            shutil.copytree(results, run.path / "results", dirs_exist_ok=True)
        Status(state=state, message="broke" * (state == "failed")).write(run.status_file)

    def evaluate(self, run):
        if numbers := run.result_numbers():
            if self.random.random() < 0.5:
                run.remove_result(self.random.choice(numbers))
            else:
                file = run.details_file(numbers[0]).with_suffix(".json")
                shutil.copy(file, file.with_stem(str(numbers[-1] + 1)))
                os.utime(run.path)

    def delete(self, run):
        shutil.rmtree(run.path)
