"""The formats of tables, and the sizes of LaTeX tables and of figures."""

from typing import Literal

Format = Literal["table", "markdown", "latex", "csv", "json"]
Size = Literal["one-column", "two-column"]

# The widths of a two-column paper, as in the templates of CVPR and IEEE.
INCHES: dict[Size, float] = {"one-column": 3.25, "two-column": 6.875}
