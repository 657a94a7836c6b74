import os

from fscil_tui.store.listing import Listing
from fscil_tui.store.records import LIVE
from fscil_tui.store.store import Store
from fscil_tui.store.sweeps import Sweep


class StoreWatcher:
    """A cache of the store's runs and sweeps, which costs one `stat` a poll for an idle run."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._stamps: dict[str, tuple[int, int]] = {}
        self.listings: dict[str, Listing] = {}
        self.sweeps: list[Sweep] = []
        self._sweeps_stamp = 0

    def poll(self) -> bool:
        """Read again what may have changed, and return whether anything did."""
        stamps, listings, changed = self._read_stamps(), {}, False
        for name, stamp in stamps.items():
            known = self.listings.get(name)
            if known and stamp == self._stamps[name] and known.status.state not in LIVE:
                listings[name] = known
            else:
                listings[name] = Listing.of(self._store.run(name))
                changed = changed or listings[name] != known or stamp != self._stamps[name]
        changed = changed or len(listings) != len(self.listings)
        has_other_runs = stamps.keys() != self._stamps.keys()
        self._stamps, self.listings = stamps, listings
        return self._poll_sweeps(has_other_runs) or changed

    def _poll_sweeps(self, has_other_runs: bool) -> bool:
        try:
            stamp = self._store.sweeps_folder.stat().st_mtime_ns
        except OSError:
            stamp = 0
        if changed := stamp != self._sweeps_stamp or has_other_runs:
            self.sweeps, self._sweeps_stamp = (
                list(map(self._refill, self._store.sweeps())),
                stamp,
            )
        return changed

    def _refill(self, sweep: Sweep) -> Sweep:
        """Put matching runs in the place of a sweep's deleted ones, as `compare` does."""
        if len({name in self.listings for name in sweep.run_names}) == 1:
            return sweep
        from fscil_tui.evaluation.finding import with_runs_found  # too slow for every start

        return with_runs_found(self._store, sweep)

    def _read_stamps(self) -> dict[str, tuple[int, int]]:
        """Return each run folder's inode and mtime, which a new status or tag changes."""
        folder, stamps = str(self._store.runs_folder), {}
        for name in self._store.names():
            try:
                stat = os.stat(f"{folder}/{name}")
            except OSError:
                continue  # deleted meanwhile
            stamps[name] = (stat.st_ino, stat.st_mtime_ns)
        return stamps
