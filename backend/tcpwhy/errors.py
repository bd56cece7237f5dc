"""Errors whose message is meant for the user."""


class UserError(Exception):
    """The input or the call is at fault. The message names the file or the option, and the cause."""


class CrashedError(Exception):
    """A child process died, or raised something other than a UserError. `details` is for the log."""

    def __init__(self, message: str, details: str = "") -> None:
        super().__init__(message)
        self.details = details


def describe(error: UserError | CrashedError | OSError) -> str:
    if not isinstance(error, OSError):
        return str(error)
    return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}."


def is_out_of_memory(error: BaseException) -> bool:
    """DuckDB's exception is matched by name, so that other work need not import DuckDB. A thread needs a stack."""
    no_thread = any(words in str(error) for words in ("failed to spawn thread", "can't start new thread"))
    return no_thread or isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryException"
