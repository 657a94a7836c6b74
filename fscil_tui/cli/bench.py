from typing import TYPE_CHECKING, Annotated

import typer

from fscil_tui.cli import common
from fscil_tui.errors import InputError
from fscil_tui.wording import counted

if TYPE_CHECKING:
    from fscil_tui.bench.trials import Timing


def bench(
    recipe: common.RecipeArgument,
    overrides: common.OverridesArgument = None,
    device: common.DeviceOption = "auto",
    seconds: Annotated[
        float, typer.Option(min=0, max=3600, help="Of training, for each of the two.")
    ] = 10,
    as_json: common.JsonOption = False,
    plugin: common.PluginOption = None,
    store_path: common.StoreOption = common.DEFAULT_STORE,
    data: common.DataOption = None,
) -> None:
    """Time a recipe here, beside plain training: fp32, a DataLoader, per-image transforms.

    --json prints `speed_up`, `tuned` and `plain`. The last two hold `images_per_second`,
    `peak_ram_bytes`, `peak_gpu_bytes` and `hardware`, and the seconds of `start_up`, `epoch`, its
    `augmentation`, `features` and `sessions`. Each is timed in a fresh process. Peak RAM leaves out
    the plain loop's four DataLoader workers, and features are timed on a sample.
    """
    from fscil_tui import plugins
    from fscil_tui.bench.trials import Trial, time_trial
    from fscil_tui.cli.progress import progress_display
    from fscil_tui.data.fetching.data_folders import DataFolders
    from fscil_tui.recipe.idle_keys import checked_recipe
    from fscil_tui.runner.launching import check_device_name

    resolved, store = checked_recipe(recipe, overrides or []), common.open_store(store_path)
    check_device_name(device)
    if not resolved.method.trains:
        raise InputError(f"{recipe} trains nothing, so there is nothing to time")
    timings = {}
    with progress_display() as display, plugins.for_child_processes():
        resolved.data.load(DataFolders(store.data_folder, data, display.show_transfer))
        for way in ("tuned", "plain"):
            display.show({"kind": "phase", "text": f"timing the {way} way"})
            trial = Trial(
                recipe=recipe,
                overrides=overrides or [],
                device=device,
                seconds=seconds,
                store_data=store.data_folder,
                user_data=data,
                plain=way == "plain",
            )
            timings[way] = time_trial(trial)
    speed_up = timings["plain"].epoch / timings["tuned"].epoch
    if as_json:
        common.print_json({k: v.model_dump() for k, v in timings.items()} | {"speed_up": speed_up})
    else:
        _print_timings(timings, resolved.train.epochs, speed_up)


def _print_timings(timings: dict[str, "Timing"], epochs: int, speed_up: float) -> None:
    from rich.table import Column

    from fscil_tui.report.tables.terminal import plain_table

    titles = (f"{way}, {timing.hardware['precision']}" for way, timing in timings.items())
    tuned, plain = (_timing_cells(timing, epochs) for timing in timings.values())
    table = plain_table(
        ["", *(Column(title, justify="right") for title in titles)],
        ([key, tuned[key], plain[key]] for key in tuned if tuned[key] or plain[key]),
    )
    hardware = timings["tuned"].hardware
    threads = counted(hardware["threads"], "thread")
    machine = f"{hardware['device_name']}, {threads}, torch {hardware['torch']}"
    common.console().print(table, f"{speed_up:.2f} times as fast, on {machine}", sep="\n")


def _timing_cells(timing: "Timing", epochs: int) -> dict[str, str]:
    step = None if timing.augmentation is None else timing.epoch - timing.augmentation
    times = {
        "start-up": timing.start_up,
        "an epoch": timing.epoch,
        "  augmentation": timing.augmentation,
        "  step": step,
        f"{counted(epochs, 'epoch')}, at that speed": epochs * timing.epoch,
        "features, from a sample": timing.features,
        "sessions": timing.sessions,
    }
    sizes = {"peak RAM": timing.peak_ram_bytes, "peak GPU memory": timing.peak_gpu_bytes}
    return {
        "images a second": f"{timing.images_per_second:,.0f}",
        **{key: "" if value is None else f"{value:,.3f} s" for key, value in times.items()},
        **{
            key: "" if value is None else f"{value / 2**30:.2f} GiB" for key, value in sizes.items()
        },
    }
