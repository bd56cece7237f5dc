"""Puts the application together."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache

from fastapi import FastAPI
from fastapi.responses import JSONResponse
from starlette.types import ASGIApp

from tcpwhy.api.databases import Databases
from tcpwhy.api.dependencies import Services
from tcpwhy.api.gate import Gate
from tcpwhy.api.pages import serve_pages
from tcpwhy.api.problems import answer_with_problems
from tcpwhy.api.routes import all_routes, openapi
from tcpwhy.api.workers import Workers
from tcpwhy.store.folder import Store
from tcpwhy.store.listing import Listing


def create_app(store: Store, token: str, *, trust_loopback: bool) -> ASGIApp:
    listing, databases = Listing(store, logging.getLogger("tcpwhy").warning), Databases()
    workers = Workers(store, listing, databases)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with workers.running():
            yield

    # FastAPI's own documentation pages load from other hosts, and its redirects trust the Host header.
    app = FastAPI(lifespan=lifespan, openapi_url=None, redirect_slashes=False)
    app.state.services = Services(store, listing, databases, workers)
    app.include_router(all_routes())
    document = cache(openapi)
    app.add_route("/openapi.json", lambda _: JSONResponse(document(private=False)))
    serve_pages(app)
    answer_with_problems(app)
    return Gate(app, store, token, trust_loopback)
