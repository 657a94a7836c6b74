import typer

app = typer.Typer(help="Write runs in other tools' formats.", no_args_is_help=True)
