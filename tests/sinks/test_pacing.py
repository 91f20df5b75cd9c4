from dataclasses import replace

import numpy as np
import pytest

from depthforest.sinks.pacing import PersonSelector, Resampler
from tests.sinks.takes import frame, person, write


def steps(times):
    resampler = Resampler(30)
    return [resampler.advance(time) for time in times]


def test_jitter_neither_drops_nor_repeats():
    times = np.arange(2000) / 30 + np.random.default_rng(0).uniform(-0.014, 0.014, 2000)
    assert set(steps(times)) == {1}


@pytest.mark.parametrize("real_fps", [7, 20, 29.97, 31, 90])
def test_a_file_lasts_as_long_as_the_take(real_fps):
    times = np.arange(3000) / real_fps
    assert sum(steps(times)) == pytest.approx(30 * times[-1] + 1, abs=1)


def test_times_that_repeat_go_back_or_leap_cost_one_frame():
    assert steps([5, 5, 1, 1e9, 1e9 + 0.1]) == [1, 1, 1, 1, 3]


def test_the_follower_is_not_stolen_by_someone_who_returns():
    selector = PersonSelector()
    casts = [[1, 2], [2], [1, 2], [3, 1]]
    assert [selector.pick([person(who, 0) for who in cast]).id for cast in casts] == [1, 2, 2, 1]


def test_someone_long_gone_gets_a_second_file(tmp_path):
    frames = [frame(index, [person(1, 0)]) for index in (0, 1, 1000)]
    write(tmp_path / "{id}.trc", [*frames, replace(frames[0], time=34.0, people=[])])
    rows = {path.name: len(path.read_text().splitlines()) - 6 for path in tmp_path.iterdir()}
    assert rows == {"1.trc": 2, "1-2.trc": 1}
