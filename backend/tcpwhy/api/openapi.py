"""`python -m tcpwhy.api.openapi` prints the OpenAPI document; with `--private`, that of the pages' routes too."""

import json
import sys

from tcpwhy.api.routes import openapi

if __name__ == "__main__":
    print(json.dumps(openapi(private="--private" in sys.argv), indent=2))
