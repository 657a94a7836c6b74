"""Text in a CSV cell. Spreadsheets run a cell that starts like a formula."""

_FORMULA = ("=", "+", "-", "@")


def inert(text: str) -> str:
    return f"'{text}" if text.startswith(_FORMULA) else text


def plain(cell: str) -> str:
    """What `inert` was given."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA) else cell
