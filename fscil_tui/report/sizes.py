"""The widths of a two-column paper, as in the templates of CVPR and IEEE."""

from typing import Literal

Size = Literal["one-column", "two-column"]
INCHES: dict[Size, float] = {"one-column": 3.25, "two-column": 6.875}
