import pytest
from stories.diagnosis import about, assert_unchanged, diagnose, replays
from stories.parts import CLOSE, each, flights

from fixtures.scenarios import HANDSHAKE, REPLAYS, Story

RULE = "rwnd-limited"

ROUND = "+0 > . (16000) acked\n+.02 ss client busy:{0} rwnd_limited:{1} notsent:200000 cwnd:32\n+.08"
ROUNDS = each(ROUND, [(120 + 100 * n, 20 + 100 * n) for n in range(60)])


def upload(window, rounds=ROUNDS):
    return Story(f"0 set server win:{window}{HANDSHAKE}{flights('>', 10)}{rounds}{CLOSE}")


CAPPED = upload(16_000)


@pytest.mark.parametrize(("evidence", "at"), [("all", None), ("ss", None), ("capture", None), ("capture", "server")])
def test_sixty_flights_each_fill_a_16_kb_window(evidence, at):
    diagnosis = diagnose(CAPPED, evidence, at)
    finding = diagnosis.only(RULE)
    assert diagnosis.alarms == {RULE}
    assert (finding.direction, finding.owner) == ("client-to-server", "server")
    assert finding.cost_s == about(6, 0.4)
    assert (finding.facts["window_bytes"], finding.facts["rtt_ms"]) == (16_000, about(100, 1))


def test_the_same_flights_under_a_wide_window():
    assert RULE not in diagnose(upload(1_024_000), "capture").rules


def test_a_window_that_is_full_for_one_round_trip():
    assert not diagnose(upload(16_000, flights(">", 16, 4))).alarms


def test_an_unknown_scale_does_not_make_a_window_look_small():
    story = upload(2_048_000)  # at scale 7, the header says 16000
    assert RULE not in diagnose(story, "capture", replay=REPLAYS["no-handshake"]).alarms


@replays()
def test_replays(replay):
    assert_unchanged(CAPPED, replay)
