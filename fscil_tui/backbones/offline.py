"""Advice for weights that exist on a hub, and could not be fetched."""

# By name, since the libraries that define them may be absent.
OFFLINE = {"LocalEntryNotFoundError", "OfflineModeIsEnabled", "ConnectionError", "URLError"}


def download_hint(error: BaseException | None) -> str | None:
    """Return advice if the weights are gated or out of reach."""
    kinds: set[str] = set()
    while error:
        kinds |= {kind.__name__ for kind in type(error).__mro__}
        error = error.__cause__ or error.__context__
    if "GatedRepoError" in kinds:
        return "It is gated: accept its terms on its Hugging Face page, then run `hf auth login`"
    if kinds & OFFLINE:
        return (
            "It is not in this machine's cache, and cannot be downloaded here. Run the recipe once "
            "where it can, or copy the weights here and give their path"
        )
    return None
