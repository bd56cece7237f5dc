"""Counts the votes for a clock's offset."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tcpwhy.ingest.votes import TICK_S, ZONE_STEP_S, Vote

# A place with this share of the best one's support could as well be the true one.
RIVAL_SHARE = 0.9
# The widest gap between two time zones.
MAX_ZONE_GAP_S = 26 * 3600


class Place(NamedTuple):
    """A range of offsets that has more support than those on either side of it."""

    support: float
    low_s: float
    high_s: float

    def as_stamped_s(self) -> float | None:
        """The offset in this range, if any, that a time zone alone explains."""
        nearest_s = min(max(0, self.low_s), self.high_s)
        zone_s = round(nearest_s / ZONE_STEP_S) * ZONE_STEP_S
        return zone_s if self.low_s <= zone_s <= self.high_s and abs(zone_s) <= MAX_ZONE_GAP_S else None


class Outcome(NamedTuple):
    """`is_settled` is false when the traffic fits as well at other offsets and the stamps favour none of them."""

    offset_s: float
    uncertainty_s: float
    is_settled: bool


def count(votes: Sequence[Vote], *, has_stamps: bool) -> Outcome:
    places = sorted(_places(votes), reverse=True)
    best = places[0]
    # Scatter makes small peaks beside the best one. They are its own votes over again.
    width_s = _median([vote.high_s - vote.low_s for vote in _covering(votes, best)]) / 2
    rivals = [
        place
        for place in places[1:]
        if place.support >= RIVAL_SHARE * best.support and abs(place.low_s - best.low_s) > width_s
    ]
    if not rivals:
        return Outcome(*_estimate(votes, best, has_stamps), True)
    # Traffic that repeats itself fits in many places. One of them may be where the stamps put it.
    stamped = [place for place in places if has_stamps and place.as_stamped_s() is not None]
    if stamped:
        return Outcome(
            *_estimate(votes, min(stamped, key=lambda place: (-place.support, abs(place.low_s))), True), True
        )
    offset_s, _ = _estimate(votes, best, has_stamps)
    return Outcome(offset_s, max(abs(place.low_s - offset_s) for place in rivals), False)


def _places(votes: Sequence[Vote]) -> Iterator[Place]:
    """Sweeps over the offsets. Each witness counts once, with its best vote."""
    edges = sorted(
        [(vote.low_s, False, vote.witness, vote.weight) for vote in votes]
        + [(vote.high_s, True, vote.witness, vote.weight) for vote in votes]
    )
    weights: dict[str, list[float]] = defaultdict(list)
    support, risen_at_s = 0.0, None
    for offset_s, is_end, witness, weight in edges:
        before = max(weights[witness], default=0)
        (weights[witness].remove if is_end else weights[witness].append)(weight)
        change = max(weights[witness], default=0) - before
        if change > 0:
            risen_at_s = offset_s
        elif change < 0 and risen_at_s is not None:
            yield Place(support, risen_at_s, offset_s)
            risen_at_s = None
        support += change


def _covering(votes: Sequence[Vote], place: Place) -> list[Vote]:
    """Each witness's best vote for a place."""
    middle_s = (place.low_s + place.high_s) / 2
    covering = [vote for vote in votes if vote.low_s <= middle_s <= vote.high_s]
    covering.sort(key=lambda vote: (vote.weight, vote.way is not None, -abs(vote.offset_s - middle_s)))
    return list({vote.witness: vote for vote in covering}.values())


def _estimate(votes: Sequence[Vote], place: Place, has_stamps: bool) -> tuple[float, float]:
    """The offset and its uncertainty."""
    covering = _covering(votes, place)
    ways = [[vote.offset_s for vote in covering if vote.way == way] for way in ("in", "out")]
    medians_s = [_median(offsets_s) for offsets_s in ways if offsets_s]
    if not medians_s:
        zone_s = place.as_stamped_s() if has_stamps else None
        likely_s = min(max(_median([vote.offset_s for vote in covering]), place.low_s), place.high_s)
        offset_s = likely_s if zone_s is None else zone_s
        return offset_s, max(offset_s - place.low_s, place.high_s - offset_s)
    # Away from the socket, packets to it are seen early and packets from it late, by the same delay.
    offset_s = sum(medians_s) / len(medians_s)
    delay_s = min(vote.rtt_s for vote in covering if vote.way) / 2 if len(medians_s) == 1 else 0
    scatter_s = _median([abs(vote.offset_s - offset_s) for vote in covering if vote.way])
    return offset_s, TICK_S + delay_s + scatter_s


def _median(values: Sequence[float]) -> float:
    """`statistics` takes longer to import than all of this takes to run."""
    ordered = sorted(values)
    return (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2
