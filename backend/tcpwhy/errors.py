"""Errors whose message is meant for the user."""


class UserError(Exception):
    """The input or the call is at fault. The message names the file or the option, and the cause."""
