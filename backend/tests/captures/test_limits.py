from pathlib import Path

from tcpwhy import limits
from tcpwhy.settings import Setting


def test_the_manual_states_every_limit():
    manual = (Path(__file__).parents[3] / "docs" / "inputs.md").read_text().splitlines()
    settings = [setting for setting in vars(limits).values() if isinstance(setting, Setting)]
    rows = [f"| `{setting.name}` | {setting.default:,} | {setting.doc} |" for setting in settings]
    assert [line for line in manual if line.startswith("| `TCPWHY_")] == rows
