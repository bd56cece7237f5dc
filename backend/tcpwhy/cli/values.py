"""Reads the values of flags."""

import math
from argparse import ArgumentTypeError


def count(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**31:
        raise ArgumentTypeError(f"{text!r} is not a whole number from 0 to {2**31 - 1}")
    return int(text)


def positive_count(text: str) -> int:
    if count(text) == 0:
        raise ArgumentTypeError("must be at least 1")
    return int(text)


def port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise ArgumentTypeError(f"{text!r} is not a port number from 0 to 65535")
    return int(text)


def seconds(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ArgumentTypeError(f"{text!r} is not a number of seconds")
    return value


def interval(text: str) -> float:
    if seconds(text) <= 0:
        raise ArgumentTypeError("must be more than 0 seconds")
    return float(text)


def moment(text: str) -> float:
    """Epoch seconds, from those or from an ISO 8601 date and time, which is UTC unless it names a zone."""
    from datetime import UTC, datetime

    if text.replace(".", "", 1).isdecimal():
        return seconds(text)
    try:
        parsed = datetime.fromisoformat(text.removesuffix(" UTC"))
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is neither epoch seconds nor a time like 2025-03-01T14:05:00Z") from None
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()


def address(text: str) -> str:
    """An IP address as the tables spell it."""
    import ipaddress

    try:
        parsed = ipaddress.ip_address(text.removeprefix("[").removesuffix("]").partition("%")[0])
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not an IPv4 or IPv6 address") from None
    return str(getattr(parsed, "ipv4_mapped", None) or parsed)


def clock_offset(text: str) -> tuple[int, float]:
    source, equals, offset = text.partition("=")
    if not equals or not source.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not a source's number and its offset in seconds, like 2=-3600")
    return count(source), seconds(offset)
