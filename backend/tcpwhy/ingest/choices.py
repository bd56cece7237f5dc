"""Checks the options of an analysis, whether they came from flags or from a request."""

from tcpwhy.errors import UserError
from tcpwhy.ingest.request import Options

# The year 5138, and within what a double holds to the millisecond.
MAX_SECONDS = 1e11


def canonical_address(text: str) -> str:
    """An IP address as the tables spell it."""
    import ipaddress

    try:
        parsed = ipaddress.ip_address(text.strip().removeprefix("[").removesuffix("]").partition("%")[0])
    except ValueError:
        raise ValueError(f"{text!r} is not an IPv4 or IPv6 address") from None
    return str(getattr(parsed, "ipv4_mapped", None) or parsed)


def checked(options: Options) -> Options:
    if options.since_s is not None and options.until_s is not None and options.since_s > options.until_s:
        raise UserError("The time range is empty: since is later than until.")
    return options
