"""Training, listing and comparing runs."""

__all__: list[str] = []
