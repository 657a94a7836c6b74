"""The `fscil` process. A short command spends most of its time on starting and ending Python."""

import atexit
import gc
import os


def main() -> None:
    # Imports make many objects and little garbage, and at the end none is worth collecting.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    # Otherwise pydantic reads the metadata of every installed package, to find its own plug-ins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # Figures only go to files. A notebook exports its own backend, which may not be installed here.
    os.environ["MPLBACKEND"] = "agg"
    from fscil_tui import cli

    cli.main()


if __name__ == "__main__":
    main()
