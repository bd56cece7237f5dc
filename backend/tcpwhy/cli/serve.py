"""`tcpwhy serve`."""

import logging
import signal
import socket
from argparse import Namespace
from contextlib import suppress

import uvicorn

from tcpwhy import settings
from tcpwhy.api.app import create_app
from tcpwhy.api.gate import trusts_loopback
from tcpwhy.errors import UserError
from tcpwhy.store.folder import Store

# Long enough to answer what was asked, and shorter than the 10 s after which Docker kills.
SHUTDOWN_GRACE_S = 5


def run(args: Namespace) -> None:
    settings.check_all()
    store = Store(args.data_dir)
    listener = _listen(args.host, args.port)
    address, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, args.host)
    url = settings.PUBLIC_URL() or f"http://{f'[{host}]' if ':' in host else host}:{port}"
    store.remember_address(url)

    token = settings.TOKEN() or store.generated_token()
    trust_loopback = trusts_loopback(address)
    app = create_app(store, token, trust_loopback=trust_loopback)
    print(f"tcpwhy is at {url}\nIts incidents are in {store.root}", flush=True)
    if settings.TOKEN():
        print("Log in with the token in TCPWHY_TOKEN.", flush=True)
    elif not trust_loopback:
        print(f"Log in with {url}/#token={token}", flush=True)

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    config = uvicorn.Config(
        app,
        lifespan="on",
        ws="none",
        log_config=None,
        log_level="warning",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=SHUTDOWN_GRACE_S,
    )
    # uvicorn raises the signal again once it has shut down, but being told to stop is no failure.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE))
        listener = socket.create_server(address, family=family, backlog=socket.SOMAXCONN)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise UserError(f"Cannot listen on {host} port {port}: {cause.partition(' (while')[0]}.") from None
    # Accepted sockets inherit this. asyncio sets it only on sockets of its own, and an answer is two writes.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
