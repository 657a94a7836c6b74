"""Comparisons as Markdown, LaTeX, CSV and JSON. Users' text stays text in each."""

import csv
import io
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict

from fscil_tui.evaluation.intervals import draws_json, over_draws
from fscil_tui.report.comparison import CAVEAT, Comparison, number_text
from fscil_tui.report.rows import Row
from fscil_tui.report.spreadsheets import inert

_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # else read as arguments of \\
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "Δ": r"$\Delta$",
        "±": r"$\pm$",
    }
)

_SPREAD_COLUMNS = [
    (prefix, measure, suffix)
    for prefix, suffixes in {
        "draws": ("_interval", "_deviation"),
        "paired": ("", "_interval"),
        "seeds": ("", "_deviation"),
    }.items()
    for measure in ("last", "mean")
    for suffix in suffixes
]


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", text)


def to_markdown(comparisons: Sequence[Comparison]) -> str:
    blocks = []
    for comparison in comparisons:
        names = comparison.measure_names()
        lines = [
            ["method", "backbone", *names, "source"],
            ["---", "---", *["--:"] * len(names), "---"],
        ]
        for row in comparison.rows:
            label = markdown_text(comparison.label(row))
            label = {"run": f"**{label}**", "reproduced": f"*{label}*"}.get(row.kind, label)
            lines.append(
                [
                    label,
                    markdown_text(row.backbone),
                    *comparison.cells(row),
                    markdown_text(row.source),
                ]
            )
        table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        blocks += [f"### {markdown_text(comparison.title)}", table]
        blocks += map(markdown_text, [*comparison.remarks(), *comparison.findings()])
    return "\n\n".join(blocks) + "\n"


def to_latex(comparisons: Sequence[Comparison]) -> str:
    def escape(text: str) -> str:
        return text.translate(_LATEX_ESCAPES)

    def line(cells: list[str]) -> str:
        return " & ".join(cells) + r" \\"

    lines = [r"% Needs \usepackage{booktabs,graphicx}"]
    for comparison in comparisons:
        names = comparison.measure_names()
        lines += [
            r"\begin{table*}",
            r"\centering",
            rf"\caption{{{escape(comparison.title)}.}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{ll{'r' * len(names)}}}",
            r"\toprule",
            line(["Method", "Backbone", *map(escape, names)]),
            r"\midrule",
        ]
        for row in comparison.rows:
            label = escape(comparison.label(row))
            if font := {"run": "textbf", "reproduced": "textit"}.get(row.kind):
                label = rf"\{font}{{{label}}}"
            cells = [cell.replace("-", "$-$") for cell in comparison.cells(row)]
            lines.append(line([label, escape(row.backbone), *cells]))
        sources = dict.fromkeys(row.source for row in comparison.rows if not row.result)
        remarks = [*comparison.remarks(), *comparison.findings()]
        remarks += [f"Sources: {'; '.join(sources)}."] if sources else []
        lines += [r"\bottomrule", r"\end{tabular}}", r"\par\smallskip\raggedright\footnotesize"]
        lines += [rf"{escape(remark)}\par" for remark in remarks]
        lines.append(r"\end{table*}")
    return "\n".join(lines) + "\n"


def to_csv(comparisons: Sequence[Comparison]) -> str:
    sessions = max((comparison.sessions for comparison in comparisons), default=0)
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(
        [
            *("dataset", "name", "kind", "backbone", "venue", "source", "notes"),
            *(f"s{session}" for session in range(sessions)),
            *("mean", "last", "drop", "mean_difference", "last_difference"),
            *("pretrained", "draws", "paired_against", "seeds"),
            *(f"{prefix}_{measure}{suffix}" for prefix, measure, suffix in _SPREAD_COLUMNS),
        ]
    )
    for row in (row for comparison in comparisons for row in comparison.rows):
        notes = "; ".join([*row.notes, *([] if row.kind == "published" else ["last epoch"])])
        words = [row.dataset, row.name, row.kind, row.backbone, row.venue, row.source, notes]
        numbers = [*row.accuracy, *[None] * (sessions - len(row.accuracy))]
        numbers += [row.mean, row.last, row.drop, row.difference("mean"), row.difference("last")]
        against = inert(row.paired.against) if row.paired and row.paired.differences else ""
        facts = [
            "" if row.pretrained is None else str(row.pretrained).lower(),
            row.draws.count if row.draws else "",
            against,
            len(row.seeds.runs) if row.seeds else "",
        ]
        writer.writerow(
            [*map(inert, words), *map(number_text, numbers), *facts, *_spread_cells(row)]
        )
    return output.getvalue()


def _spread_cells(row: Row) -> list[str]:
    estimates = {
        "draws": over_draws(row.draws) if row.draws else None,
        "paired": row.paired.differences if row.paired else None,
        "seeds": row.seeds.estimates if row.seeds else None,
    }
    return [
        number_text(getattr(each[measure], suffix[1:] or "mean"), 3)
        if (each := estimates[prefix])
        else ""
        for prefix, measure, suffix in _SPREAD_COLUMNS
    ]


def to_json(comparisons: Sequence[Comparison]) -> str:
    rows = [
        {
            "dataset": row.dataset,
            "name": row.name,
            "kind": row.kind,
            "backbone": row.backbone,
            "venue": row.venue,
            "source": row.source,
            "notes": row.notes,
            "accuracy": row.accuracy,
            "mean": row.mean,
            "last": row.last,
            "drop": row.drop,
            "published_as": row.reference.name if row.reference else None,
            "mean_difference": row.difference("mean"),
            "last_difference": row.difference("last"),
            "pretrained": row.pretrained,
            "draws": draws_json(row.draws) if row.draws else None,
            "paired": asdict(row.paired) if row.paired else None,
            "seeds": asdict(row.seeds) if row.seeds else None,
        }
        for comparison in comparisons
        for row in comparison.rows
    ]
    return json.dumps({"rows": rows, "caveat": CAVEAT}, indent=2) + "\n"


EXPORTS: dict[str, Callable[[Sequence[Comparison]], str]] = {
    "markdown": to_markdown,
    "latex": to_latex,
    "csv": to_csv,
    "json": to_json,
}
