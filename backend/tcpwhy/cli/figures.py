"""Numbers, times and endpoints as the terminal shows them."""

import time

from tcpwhy.report.model import Endpoint


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    if abs(seconds) >= 100:
        return f"{seconds:,.0f} s"
    if abs(seconds) >= 1 or seconds == 0:
        return f"{seconds:.3g} s"
    return f"{round(seconds * 1000, 3):.4g} ms" if abs(seconds) < 0.001 else f"{seconds * 1000:.3g} ms"


def moment(epoch_s: float | None) -> str:
    try:
        return "-" if epoch_s is None else time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(epoch_s))
    except (OverflowError, OSError):  # a damaged stamp
        return f"{epoch_s:.0f}"


def endpoint(end: Endpoint) -> str:
    address = end.address or "*"
    if end.port is None:
        return address
    return f"[{address}]:{end.port}" if ":" in address else f"{address}:{end.port}"
