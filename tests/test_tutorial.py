"""docs/tutorial.md, with its own files and commands, on fewer images, epochs and seeds."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.sweeps import work_in_process

PAGE = (Path(__file__).parents[1] / "docs/tutorial.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r"```\w+\n[#%] (\S+)\n(.*?)```", PAGE, re.DOTALL))
STEPS = re.findall(r"^\$ fscil ([^\n]*)\n(.*?)(?=^\$ |^```)", PAGE, re.DOTALL | re.MULTILINE)
QUICKER = ["train.epochs=1", "data.base_images=24", "data.spare_images=3", "runtime.previews=0"]


def words_in(text):
    return set(re.findall(r"[A-Za-z][\w.]*\w", text))


@pytest.mark.slow
def test_from_a_method_to_tables_figures_and_a_pack(fscil, monkeypatch):
    work_in_process(monkeypatch)
    monkeypatch.setenv("COLUMNS", "100")
    for name, text in FILES.items():
        Path(name).write_text(text, encoding="utf-8")
    assert len(STEPS) == 14
    for line, shown in STEPS:
        command, _, target = line.partition(" > ")
        command = command.replace("hold_out=2 --seeds 3", "hold_out=2 --seeds 2")
        trains = command.startswith(("run", "sweep"))
        outcome = fscil(*shlex.split(command), *([*QUICKER, "--device", "cpu"] if trains else []))
        assert outcome.code == 0, outcome.err
        shown = re.sub(r"-[0-9a-f]{10}-s\d", " ", shown)  # a run is named after its settings
        shown = re.sub(r"(?s)gain on all classes .*?tested", " ", shown)  # as the numbers fall
        assert words_in(shown) <= words_in(outcome.out + outcome.err), line
        if target:
            Path(target).write_text(outcome.out, encoding="utf-8")
    rows = re.findall(r"^(Baseline|Decorrelated).* & ", Path("table.tex").read_text(), re.MULTILINE)
    assert (rows, Path("table.tex").read_text().count(r"\,$\pm$")) == (
        ["Baseline", "Decorrelated"] * 2,
        20,
    )
    assert Path("ablation.tex").read_text().count(r"$\surd$") == 4
    assert all(Path(f"{name}.pdf").read_bytes()[:4] == b"%PDF" for name in ("curves", "weight"))
    if shutil.which("pdflatex"):
        latex = ["pdflatex", "-halt-on-error", "paper"]
        for command in (latex, ["bibtex", "paper"], latex, latex):
            log = subprocess.run(command, capture_output=True, input=b"", check=True).stdout
        assert not re.findall(b"Overfull|undefined", log)
