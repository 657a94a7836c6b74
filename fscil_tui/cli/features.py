import typer

app = typer.Typer(help="Bring features in, or take them out.", no_args_is_help=True)
