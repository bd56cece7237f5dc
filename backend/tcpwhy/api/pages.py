"""Serves the built frontend."""

from pathlib import Path

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

WEB = Path(__file__).parent.parent / "web"
PAGES = ("/", "/incidents", "/incidents/{rest:path}", "/rules", "/rules/{rest:path}")


class Assets(StaticFiles):
    """Their names hold a hash of their content, so a browser may keep them."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "public, max-age=31536000, immutable"
        return response


def serve_pages(app: FastAPI) -> None:
    for path in PAGES:
        app.add_route(path, _index, include_in_schema=False)
    if (WEB / "assets").is_dir():
        app.mount("/assets", Assets(directory=WEB / "assets"))


def _index(_: Request) -> Response:
    if not (WEB / "index.html").is_file():
        raise HTTPException(404, "This installation has no web pages. In a checkout, `make run` builds them.")
    return FileResponse(WEB / "index.html")
