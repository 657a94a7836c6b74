"""Sweeps find their runs by identity. If a released one changes, finished sweeps train again.

released_identities.json lacks only the recipes that were corrected, which CHANGELOG.md names.
"""

import json
import shutil
from pathlib import Path

from fscil_tui.recipe.identity import Identity
from fscil_tui.recipe.loading import load_recipe
from tests.support.sweeps import planned

RELEASED = json.loads(Path(__file__).with_name("released_identities.json").read_bytes())


def test_the_bundled_recipes_keep_their_identities():
    fingerprints = {"data": "d", "shots": "s"}
    now = {name: Identity.of(load_recipe(name), fingerprints).key for name in RELEASED}
    changed = {name for name in RELEASED if now[name] != RELEASED[name]}
    # Their results were wrong, as CHANGELOG.md says.
    corrected = {name for name in RELEASED if "/ctrl" in name or "/cec" in name}
    assert changed == {name for name in corrected if "digits" not in name}


def test_the_sweeps_own_name(store):
    assert planned(store).sweep.name == "sweep-ffcdf4"


def test_a_released_sweep_has_nothing_to_do(fscil, store):
    shutil.copytree(Path(__file__).parents[1] / "stores" / "format-1", store.path)
    (sweep,), files = store.sweeps(), sorted(store.runs_folder.rglob("*"))
    repeated = fscil("sweep", *sweep.words, "--name", sweep.name, "--device", "cpu", "--json")
    assert "0 to do" in repeated.err
    assert [cell["finished"] for cell in repeated.json()["cells"]] == [1, 1]
    assert sorted(store.runs_folder.rglob("*")) == files
