"""The formats of tables, their options, and the sizes of LaTeX tables and of figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from fscil_tui.errors import InputError

Format = Literal["table", "markdown", "latex", "csv", "json"]
Size = Literal["one-column", "two-column"]

# The widths of a two-column paper, as in the templates of CVPR and IEEE.
INCHES: dict[Size, float] = {"one-column": 3.25, "two-column": 6.875}


@dataclass(frozen=True)
class TableOptions:
    """The options for writing tables, which docs/tables.md describes."""

    size: Size = "two-column"
    caption: str | None = None
    labels: Sequence[str] = ()  # as OLD=NEW
    raw_latex: bool = False
    cite: bool = False
    costs: bool = False

    def check(self, form: Format) -> None:
        if form != "latex" and (self.cite or self.raw_latex):
            raise InputError("--cite and --raw-latex need --format latex")
        if self.caption is not None and not self.caption.strip():
            raise InputError("--caption is blank")
        if self.caption and form not in ("latex", "markdown"):
            raise InputError("--caption needs --format latex or markdown")

    def title(self, usual: str) -> str:
        return " ".join(self.caption.split()).removesuffix(".") if self.caption else usual

    def raw_texts(self) -> list[str]:
        """Return what may be raw LaTeX, longest first. Either side of a label may hold a =."""
        ends = (w[n + 1 :] for w in self.labels for n, sign in enumerate(w) if sign == "=")
        typed = {self.title(""), *(end.strip() for end in ends)} if self.raw_latex else set()
        return sorted(filter(None, typed), key=len, reverse=True)
