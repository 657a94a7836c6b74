"""The two kinds of failure that users see as a message instead of a traceback."""


class InputError(Exception):
    """Something the user gave is wrong. The message names the cause and the mend."""


class RunError(Exception):
    """Work that started from valid input could not finish."""
