"""Errors whose message is meant for the user."""

# As Python, DuckDB, Rust, C++, libc and the loader say it. A thread needs memory for its stack.
_NO_MEMORY = (
    "MemoryError",
    "can't start new thread",
    "OutOfMemoryException",
    "memory allocation of",
    "failed to spawn thread",
    "bad_alloc",
    "annot allocate memory",
    "failed to map segment",
)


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
    """A UserError has its own message, which can quote anything."""
    return not isinstance(error, UserError) and tells_of_no_memory(f"{type(error).__name__}: {error}")


def tells_of_no_memory(text: str) -> bool:
    return any(words in text for words in _NO_MEMORY)
