from collections.abc import Iterable, Mapping

from fscil_tui.dashboard.groups import SweepRow, runs_of
from fscil_tui.store.listing import Listing


class Selection:
    """The runs, results and sweeps picked in the list. A sweep is picked with all of its runs."""

    def __init__(self) -> None:
        self._listings: dict[str, Listing] = {}  # by reference
        self._sweeps: set[str] = set()

    def __len__(self) -> int:
        return len(self._listings)

    def holds(self, row: Listing) -> bool:
        if isinstance(row, SweepRow) and row.reference not in self._sweeps:
            return False
        return all(each.reference in self._listings for each in runs_of(row))

    def toggle(self, row: Listing) -> None:
        if self.holds(row):
            self._sweeps.discard(row.reference)
            for each in runs_of(row):
                del self._listings[each.reference]
        else:
            self._sweeps |= {row.reference} if isinstance(row, SweepRow) else set()
            self._listings |= {each.reference: each for each in runs_of(row)}

    def update(self, listings: Mapping[str, Listing]) -> None:
        """Take the store's latest state, and drop what has been deleted."""
        runs = (listings.get(each.run.name) for each in self._listings.values())
        rows = (row for run in runs if run for row in (run, *run.results))
        self._listings = {row.reference: row for row in rows if row.reference in self._listings}

    def rows(self, listed: Iterable[Listing]) -> list[Listing]:
        """Return the picked sweeps among those `listed`, and then all else that was picked."""
        sweeps = [row for row in listed if isinstance(row, SweepRow) and self.holds(row)]
        covered = {run.reference for row in sweeps for run in row.members}
        return [
            *sweeps,
            *(self._listings[each] for each in sorted(self._listings.keys() - covered)),
        ]
