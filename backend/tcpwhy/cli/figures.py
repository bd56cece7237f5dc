"""Times and endpoints as the terminal shows them."""

import time

from tcpwhy.report.model import Endpoint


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
