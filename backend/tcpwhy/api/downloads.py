"""Answers that a browser saves as a file."""

import re
from urllib.parse import quote


def attachment(name: str) -> dict[str, str]:
    """The headers that name the file (RFC 6266), whatever characters `name` holds."""
    plain = re.sub(r"[^A-Za-z0-9._-]", "_", name)
    return {"Content-Disposition": f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(name, safe='')}"}
