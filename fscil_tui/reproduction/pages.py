"""The tables of results in Markdown pages, made from the project's own measured rows.

    python -m fscil_tui.reproduction.pages README.md docs/results.md

What lies between `<!-- suite: NAME -->` and `<!-- end -->` becomes that suite's table, and between
`<!-- headline: NAME NAME ... -->` and `<!-- end -->` a short table of those suites' measured rows.
"""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

from fscil_tui.errors import InputError
from fscil_tui.files import write_text
from fscil_tui.report.published import measured
from fscil_tui.reproduction.measuring import measured_in_file
from fscil_tui.reproduction.suite import load_suite
from fscil_tui.reproduction.tables import Outcome, headline_table, markdown_table

_START = r"^<!-- *(suite|headline): *([^\n]+?) *--> *\n"
_BLOCK = re.compile(rf"({_START})(?:(?!^<!--).)*?^(<!-- *end *-->)", re.MULTILINE | re.DOTALL)


def rewritten(page: str, lines: Sequence[measured.Measured]) -> str:
    """Return a Markdown page with its generated tables rebuilt from the measured lines."""

    def outcomes(name: str) -> list[Outcome]:
        return [Outcome(row, measured_in_file(lines, row)) for row in load_suite(name).rows()]

    def fill(block: re.Match[str]) -> str:
        start, kind, names, end = block.groups()
        if kind == "suite":
            return f"{start}\n{markdown_table(load_suite(names), outcomes(names))}\n\n{end}"
        rows = {(o.row.reference, *o.row.overrides): o for n in names.split() for o in outcomes(n)}
        return f"{start}\n{headline_table(list(rows.values()))}\n\n{end}"

    text, blocks = _BLOCK.subn(fill, page)
    if blocks != len(re.findall(_START, page, re.MULTILINE)):
        raise InputError("a table's marker has no <!-- end --> after it")
    return text


def main(paths: Sequence[str]) -> None:
    for path in map(Path, paths):
        try:
            page = path.read_text("utf-8")
            write_text(path, rewritten(page, measured.read_measured(measured.OURS)))
        except InputError as error:
            sys.exit(f"{path}: {error}")


if __name__ == "__main__":
    main(sys.argv[1:])
