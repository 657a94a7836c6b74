"""A benchmark's sessions and totals, for `fscil data`."""

import numpy as np
from rich.table import Table
from rich.text import Text

from fscil_tui.data.benchmark import Benchmark
from fscil_tui.data.protocol import BASE, SPARE
from fscil_tui.report.summaries import facts_table, plain_table


def benchmark_facts(benchmark: Benchmark) -> Table:
    sessions, fingerprints = benchmark.train_sessions, benchmark.fingerprints()
    novel = len(benchmark.class_names) - benchmark.base_classes
    kind = "the standard ones" if benchmark.standard_shots else "NOT the standard ones"
    return facts_table(
        {
            "classes": f"{benchmark.base_classes} base, {novel} in {sessions.max()} sessions",
            "base images": f"{(sessions == BASE).sum():,}",
            "shots": f"{(sessions > BASE).sum():,}, {kind}",
            "spare images": f"{(sessions == SPARE).sum():,}",
            "test images": f"{len(benchmark.test_labels):,}",
            **{f"{name} fingerprint": value for name, value in fingerprints.items()},
        }
    )


def sessions_table(benchmark: Benchmark) -> Table:
    labels, sessions, names = (
        benchmark.train_labels,
        benchmark.train_sessions,
        benchmark.class_names,
    )
    table = plain_table()
    table.add_column("session", justify="right")
    table.add_column("classes", max_width=38)
    table.add_column("training images", min_width=30, overflow="fold")
    base_names = Text(", ".join(names[: benchmark.base_classes]))
    table.add_row(str(BASE), base_names, f"{(sessions == BASE).sum():,} in all")
    for label in range(benchmark.base_classes, len(names)):
        rows = np.flatnonzero((labels == label) & (sessions > BASE))
        files = benchmark.train_names
        shots = "\n".join(files[row] for row in rows) if files else " ".join(map(str, rows))
        table.add_row(str(sessions[rows[0]]), Text(names[label]), Text(shots))
    return table
