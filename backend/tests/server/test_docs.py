"""The docs say what the code does: their generated parts are current, and their examples run."""

import gzip
import re
import subprocess
import sys
from pathlib import Path

from server.running import IDLE_CAPTURE, IDLE_DUMPS, Server, environment

from docs.generate import DOCS, current


def examples(page):
    return re.findall(r"```sh\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def shell(script, folder, data_dir):
    env = environment(data_dir)
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    done = subprocess.run(["bash", "-ec", script], cwd=folder, env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def put_inputs(folder):
    folder.mkdir(exist_ok=True)
    (folder / "client.pcap").write_bytes(gzip.decompress(IDLE_CAPTURE.read_bytes()))
    (folder / "client-ss.txt").write_bytes(gzip.decompress(IDLE_DUMPS.read_bytes()))


def test_generated_parts_are_current():
    stale = [path.name for path, text in current().items() if path.read_text() != text]
    assert stale == [], "run: python -m docs.generate"


def test_the_command_line_examples(tmp_path, data_dir):
    put_inputs(tmp_path)
    put_inputs(tmp_path / "captures")
    first, batches, *_ = examples("command-line.md")
    assert "Stored: http://127.0.0.1:8642/incidents/" in shell(first, tmp_path, data_dir)
    assert re.search(r"idle-cwnd-reset +3\n", shell(batches, tmp_path, data_dir))


def test_the_api_example_then_backup_and_restore(tmp_path, data_dir):
    put_inputs(tmp_path)
    backup, restore = examples("server.md")[-2:]
    with Server(data_dir) as server:
        printed = shell(examples("api.md")[0].replace("8642", str(server.port)), tmp_path, data_dir)
        incident = server.get("/incidents")["items"][0]["id"]
        path = f"/incidents/{incident}"
        server.api.post(f"{path}/notes", json={"text": "Kept", "time_s": 5}).raise_for_status()
        token = server.share(incident)["token"]
        before = [server.get(f"{path}/report"), server.get(f"{path}/notes")]
        shell(backup, tmp_path, data_dir)
    assert before[0]["findings"][0]["summary"] in printed

    shell(restore, tmp_path, tmp_path / "restored")
    assert list(tmp_path.glob("restored/incidents/*/cache")) == []
    with Server(tmp_path / "restored") as server, server.client(token) as visitor:
        server.until("ready", incident)
        assert [visitor.get(f"{path}/report").json(), visitor.get(f"{path}/notes").json()] == before
