import numpy as np
import pytest

from fibril_simulation.studies.bags.clocks import find_clocks, fit_lag_line, quickest_arrivals
from fibril_simulation.studies.bags.streams import rate_and_loss

TIMES = np.arange(0, 60, 0.02)
OFFSETS = {
    "the same": 0 * TIMES,
    "ahead": 0.77 + 0 * TIMES,
    "a little behind": -0.03 + 0 * TIMES,
    "since boot": -1.7e9 + 0 * TIMES,
    "drifting": 0.2 - 5e-4 * TIMES,
    "set back midway": np.where(TIMES < 25, 0.4, -0.1),
}


def arrivals_of(times, seed=0):
    """With jitter, and a queue that stalls for 0.4 s."""
    arrivals = times + np.random.default_rng(seed).exponential(0.003, len(times))
    return np.maximum.accumulate(np.where((times > 10) & (times < 10.4), 10.4, arrivals))


@pytest.mark.parametrize("clock", OFFSETS)
def test_stamps_are_put_on_the_recorders_clock(clock):
    arrivals, stamps = arrivals_of(TIMES), TIMES + OFFSETS[clock]
    stamps[[100, 2000]] = np.nan, 1e5
    line = fit_lag_line(arrivals, stamps)
    errors = np.abs(quickest_arrivals(line, arrivals, stamps) - TIMES)
    assert np.percentile(errors, 99.5) < 0.001 and errors.max() < 0.02
    (found,), _ = find_clocks({"/imu": line}, {"/imu": 0}, 60)
    assert found.skew == pytest.approx(OFFSETS[clock][0], abs=0.001)
    assert found.drift == pytest.approx(-5e-4 if clock == "drifting" else 0, abs=1e-5)
    assert found.jump == pytest.approx(0.5 if clock == "set back midway" else 0, abs=0.002)


def test_topics_on_one_clock_keep_their_own_latency_and_another_clock_is_told_apart():
    lags = {"/joints": (0.5, 0.002), "/imu": (0.5, 0.014), "/mocap": (-0.2, 0.002)}
    lines = {topic: fit_lag_line(TIMES + latency, TIMES + skew) for topic, (skew, latency) in lags.items()}
    clocks, timings = find_clocks(lines, dict.fromkeys(lags, 0.002), 60)
    assert {each.topics: each.skew for each in clocks} == {("/imu", "/joints"): 0.5, ("/mocap",): -0.2}
    assert [timings[topic].latency for topic in lags] == pytest.approx([0.002, 0.014, 0.002])


@pytest.mark.parametrize(("rate", "loss", "wobble"), [(100, 0, 0), (400, 0.2, 0), (30, 0.6, 0), (20, 0, 0.006)])
def test_the_rate_counts_lost_messages_and_not_a_pause(rate, loss, wobble):
    random = np.random.default_rng(0)
    times = (np.arange(4000) / rate + random.uniform(-wobble, wobble, 4000)).round(3)
    times[2000:] += 30
    found = rate_and_loss(times[random.random(4000) >= loss])
    assert (found.rate, found.loss) == (pytest.approx(rate, rel=0.02), pytest.approx(loss, abs=0.025))
