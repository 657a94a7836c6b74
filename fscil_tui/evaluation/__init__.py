"""From a run and the options of `eval` to a stored result. Nothing here imports torch."""
