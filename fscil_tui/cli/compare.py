"""`fscil compare` and `plot`, and the options they share. docs/tables.md describes those."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from fscil_tui.cli import common
from fscil_tui.errors import InputError
from fscil_tui.report.formats import Format, Size, TableOptions

if TYPE_CHECKING:
    from fscil_tui.report.results.selection import Choices
    from fscil_tui.store.store import Store

OURS, THEIRS, PAPER = "Our rows", "Published rows", "For a paper"

Kind = Literal[
    "curves", "sweep", "matrix", "relations", "confusion", "relation-change", "tsne", "samples"
]
FormatOption = Annotated[Format, typer.Option("--format", case_sensitive=False)]
TableSize = Annotated[Size, typer.Option(help="How wide LaTeX may be.", rich_help_panel=PAPER)]
Caption = Annotated[
    str | None, typer.Option(help="The caption's first sentence.", rich_help_panel=PAPER)
]
RawLatex = Annotated[
    bool,
    typer.Option("--raw-latex", help="Labels and the caption are LaTeX.", rich_help_panel=PAPER),
]
Dataset = Annotated[
    str | None, typer.Option(help="One data set: cifar100, mini_imagenet, cub200, ...")
]
Metric = Annotated[
    str,
    typer.Option(
        help="all, base, novel, harmonic, novel-only, top5, generalised, forgetting, "
        "backward-transfer, auroc, fpr95 or your own. For a table, A,B gives a column for each."
    ),
]
PerSeed = Annotated[
    bool,
    typer.Option("--per-seed", help="Each seed alone, not their mean.", rich_help_panel=OURS),
]
Labels = Annotated[
    list[str] | None,
    typer.Option(
        metavar="OLD=NEW",
        help="Rename a row, a classifier or a key; repeatable.",
        rich_help_panel=OURS,
    ),
]
Published = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME", help="A row, all, none or reproduced; repeatable.", rich_help_panel=THEIRS
    ),
]
Backbones = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Only rows on it; repeatable.", rich_help_panel=THEIRS),
]
RowFiles = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE.csv", help="Add its rows; repeatable.", rich_help_panel=THEIRS),
]


def compare(
    references: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[RUN|SWEEP]...",
            help="All runs by default. RUN@2 is a second result.",
            autocompletion=common.run_and_sweep_names,
        ),
    ] = None,
    dataset: Dataset = None,
    metric: Metric = "all",
    output_format: FormatOption = "table",
    costs: Annotated[
        bool, typer.Option("--costs", help="Show parameters, FLOPs, memory and times instead.")
    ] = False,
    ablation: Annotated[
        bool, typer.Option("--ablation", help="A tick for each part that is on, in place of names.")
    ] = False,
    across: Annotated[
        str | None, typer.Option(metavar="KEY", help="A column for each value, such as of shot.")
    ] = None,
    size: TableSize = "two-column",
    caption: Caption = None,
    raw_latex: RawLatex = False,
    cite: Annotated[
        bool, typer.Option("--cite", help="Add the keys of `fscil cite`.", rich_help_panel=PAPER)
    ] = False,
    per_seed: PerSeed = False,
    label: Labels = None,
    gain: Annotated[
        bool,
        typer.Option(
            "--gain", help="Add your last row's gain over each row.", rich_help_panel=OURS
        ),
    ] = False,
    gain_of: Annotated[
        str | None,
        typer.Option(metavar="ROW", help="Add this row's gain.", rich_help_panel=OURS),
    ] = None,
    against: Annotated[
        str | None,
        typer.Option(metavar="ROW", help="Pair each row with this one.", rich_help_panel=OURS),
    ] = None,
    published: Published = None,
    backbone: Backbones = None,
    rows: RowFiles = None,
    plugin: common.PluginOption = None,
    store_path: common.StoreOption = common.DEFAULT_STORE,
    data: common.DataOption = None,
) -> None:
    """Set runs and sweeps beside the published results, with their seeds as one row.

    JSON has `rows` and `caveat`. Every row has the same keys, which are null or blank where they do
    not apply: `dataset`, `name`, `backbone`, `pretrained`, `venue`, `source`, `notes`, `runs`,
    `metric`, `costs`, `kind` (run, reproduced or published), `accuracy` by session with its
    `deviation` over seeds, `mean`, `last` and `drop`. The last three start at session 1 for a
    metric without a value in session 0. `mean_difference` and `last_difference` are from the
    method's published row, and `mean_gain` and `last_gain` come with --gain or --against. Several
    metrics add keys such as `last_forgetting`, each with its `_spread` and `_gain`. Only JSON has
    `results` (as RUN@N), `accuracy_matrix` and `published_as`.

    `spread` describes a row's ±, with the counts of each kind as `over`, and `is_interval`. `draws`
    is as in `fscil eval`. `seeds` has the `runs` and `estimates` of all the experiment's seeds,
    even under --per-seed. `paired` has `against`, and estimates as `differences` (over draws),
    `by_kind` (for each kind of seed) and `by_seed` (the first of those). Its `by_image` is one
    estimate with `count` and `p`, and `survives` is true, false or null for each kind of luck.

    CSV has a column for each number, such as `s0`, `s0_deviation`, `draws`, `seeds`,
    `draws_last_interval`, `seeds_last`, `seeds_last_deviation`, `paired_against`, `paired_last`,
    `paired_last_interval`, `paired_images_interval` and `paired_images_p`.

    Published rows have only the metric `all`. A --rows file is UTF-8, with at most 1,000 rows, and
    may have semicolons, tabs or decimal commas.
    """
    from fscil_tui.report.exports.comparisons import exported
    from fscil_tui.report.results.columns import columns_of
    from fscil_tui.report.results.costs import COSTS
    from fscil_tui.report.results.selection import NONE, Choices, comparisons_for, what_else
    from fscil_tui.report.tables.comparisons import terminal_comparisons, terminal_costs

    if (ablation or across) and (published or backbone or rows or not references):
        raise InputError(
            "--ablation and --across lay out your own rows; name runs or sweeps, and leave out "
            "--published, --backbone and --rows"
        )
    if across and (ablation or costs or gain or gain_of or against):
        raise InputError("--across takes no --ablation, --costs, --gain, --gain-of or --against")
    if ablation and metric == "all":
        metric = "first,last,mean"
    if costs and columns_of(metric):
        metric, costs = ",".join([metric, *COSTS]), False
    options = TableOptions(size, caption, label or [], raw_latex, cite, costs)
    options.check(output_format)
    choices = Choices(
        dataset=dataset,
        published=[NONE] if ablation else published or [],
        backbones=backbone or [],
        row_files=rows or [],
        metric=metric,
        labels=label or [],
        per_seed=per_seed,
        ablation=ablation,
        gain=gain,
        gain_of=gain_of,
        against=against,
        for_a_paper=output_format == "latex",
    )
    store = common.open_store(store_path)
    if across and output_format not in ("csv", "json"):
        _print_across(store, references or [], choices, across, output_format, options)
        return
    comparisons = comparisons_for(store, references or [], choices)
    if costs:
        comparisons = [ours for each in comparisons if (ours := each.only(["run"])).rows]
        if not comparisons:
            raise InputError("--costs needs a run; published rows have none")
    console = common.console()
    if output_format != "table":
        print(exported(comparisons, output_format, options), end="")
    elif costs:
        console.print(terminal_costs(comparisons))
    else:
        console.print(terminal_comparisons(comparisons, console.width))
        for hint in what_else(store, comparisons) if references else []:
            console.print(hint)


def _print_across(
    store: "Store",
    names: list[str],
    choices: "Choices",
    key: str,
    form: Format,
    options: TableOptions,
) -> None:
    from fscil_tui.report.results.across import Across
    from fscil_tui.report.results.columns import Column, columns_of
    from fscil_tui.report.tables.ablations import across_tables
    from fscil_tui.report.tables.latex import to_latex
    from fscil_tui.report.tables.markdown import to_markdown
    from fscil_tui.report.tables.terminal import terminal_notes, to_terminal

    column, *others = columns_of(choices.metric) or [Column("last")]
    if others:
        raise InputError("--across shows one metric, since its columns are the key's values")
    tables = across_tables(Across.read(store, names, choices, key), column, options)
    if form != "table":
        print(to_latex(tables, options) if form == "latex" else to_markdown(tables), end="")
        return
    console = common.console()
    for table in tables:
        console.print(to_terminal(table, console.width), *terminal_notes(table), sep="\n")


def plot(
    references: Annotated[
        list[str],
        typer.Argument(metavar="RUN|SWEEP...", autocompletion=common.run_and_sweep_names),
    ],
    kind: Annotated[Kind, typer.Option(help="Which figure.")] = "curves",
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .pdf, .svg or .png file; KIND.pdf by default."),
    ] = None,
    force: common.ForceOption = False,
    size: Annotated[
        Size | None,
        typer.Option(help="By default one column, or two for several panels."),
    ] = None,
    across: Annotated[
        str | None,
        typer.Option(
            metavar="KEY", help="For --kind sweep, such as shot; by default the last swept key."
        ),
    ] = None,
    caption: Caption = None,
    dataset: Dataset = None,
    metric: Metric = "all",
    per_seed: PerSeed = False,
    label: Labels = None,
    published: Published = None,
    backbone: Backbones = None,
    rows: RowFiles = None,
    plugin: common.PluginOption = None,
    store_path: common.StoreOption = common.DEFAULT_STORE,
    data: common.DataOption = None,
) -> None:
    """Draw curves, matrices or t-SNE for a paper, and write their caption.

    One column is 3.25 inches wide, and two are 6.875. A figure has at most 24 panels, ten colours
    and eleven markers. Names in other scripts need an installed font that has them.
    """
    from fscil_tui.report.plots import files
    from fscil_tui.report.results.columns import columns_of
    from fscil_tui.report.results.selection import Choices

    path = output.expanduser() if output else Path(f"{kind}.pdf")
    choices = Choices(
        dataset=dataset,
        published=published or [],
        backbones=backbone or [],
        row_files=rows or [],
        metric=metric,
        labels=label or [],
        per_seed=per_seed,
        for_a_paper=True,
    )
    if columns_of(metric):
        raise InputError(f"a figure shows one metric in each session, and not {metric}")
    if across and kind != "sweep":
        raise InputError("--across needs --kind sweep")
    target = files.Target(path, size, force, caption)
    text = files.plot(common.open_store(store_path), references, kind, choices, target, across)
    print(path, flush=True)
    common.tell(f"{files.caption_file(path)}: {text}")
