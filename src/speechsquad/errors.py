"""The failure that users read as a message, with no traceback."""


class Problem(Exception):
    """A fault in the input or the surroundings. The message names the cause and, where there is one, the remedy."""


def cause(error: BaseException) -> str:
    return str(error) if isinstance(error, Problem) else f"{type(error).__name__}: {error}".removesuffix(": ")
