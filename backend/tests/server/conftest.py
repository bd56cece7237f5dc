import os
import signal

import pytest
from server.running import IDLE_CAPTURE, IDLE_DUMPS, TOKEN, Server, environment

from tcpwhy.cli import main


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server with a token for all the tests that do it no harm."""
    with Server(tmp_path_factory.mktemp("served") / "data", TOKEN=TOKEN) as running:
        yield running
    assert running.process.returncode == 0
    assert TOKEN not in running.log.read_text()


@pytest.fixture(scope="session")
def incident(server):
    """An analyzed incident that tests do not change, except by sharing it."""
    return server.analyzed(IDLE_CAPTURE, IDLE_DUMPS, title="Slow uploads")


@pytest.fixture
def data_dir(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def run(capsys, monkeypatch, data_dir):
    """The command in this process, which is quicker."""
    monkeypatch.setattr(os, "environ", environment(data_dir))
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def call(*args, status=0):
        try:
            returned = main([str(arg) for arg in args])
        except SystemExit as exit_:
            returned = exit_.code
        output = capsys.readouterr()
        assert returned == status, output.err
        return output

    return call
