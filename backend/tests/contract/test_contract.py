"""What was released keeps working. Never change `store/`, or take a line out of promises.txt, to make these pass."""

import json
import shutil

import pytest
from contract.promises import HERE, KEPT, promises
from server.running import TOKEN, Server, tcpwhy_json

RELEASED = json.loads((HERE / "released.json").read_text())


def test_every_public_name_is_kept_and_every_new_one_is_recorded():
    kept, made = set(KEPT.read_text().splitlines()), set(promises())
    assert sorted(kept - made) == [], "these public names were changed or removed"
    assert sorted(made - kept) == [], "if these are meant for good, run: python backend/tests/contract/promises.py"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A server on a copy of a data folder of format 1."""
    with Server(shutil.copytree(HERE / "store", tmp_path_factory.mktemp("released") / "data"), TOKEN=TOKEN) as running:
        running.until("ready", RELEASED["incident"]["id"])
        yield running


def test_a_stored_incident_opens_through_its_share(server):
    path = f"/incidents/{RELEASED['incident']['id']}"
    with server.client(RELEASED["share_token"]) as visitor:
        assert visitor.get(path).json().items() >= RELEASED["incident"].items()
        assert visitor.get("/session").json().items() >= {"payload": False, "raw_text": True}.items()
        notes = visitor.get(f"{path}/notes").json()["items"]
        assert [note | released for note, released in zip(notes, RELEASED["notes"], strict=True)] == notes
        for finding in RELEASED["findings"]:
            assert visitor.get(f"{path}/findings/{finding['id']}").json().items() >= finding.items()
            assert visitor.get(f"{path}/connections/{finding['connection']}").json()["client"] == finding["client"]


@pytest.mark.parametrize("link", RELEASED["links"])
def test_a_link_gives_the_application(server, link):
    assert '<div id="root">' in server.api.get(server.url + link).text


def test_stored_content_is_still_known_to_import(server):
    files = sorted(server.data_dir.glob("incidents/*/files/*"))
    imported = tcpwhy_json("import", *files, "--clock-offset", "2=0.5", data_dir=server.data_dir)
    assert (imported["id"], imported["new"]) == (RELEASED["incident"]["id"], False)
