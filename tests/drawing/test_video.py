import av
import numpy as np
import pytest
from PIL import Image, ImageSequence

from depthforest.drawing import VIDEO_SUFFIXES, open_video
from depthforest.errors import DepthforestError

COLOURS = [(220, 30, 30), (30, 220, 30), (30, 30, 220)]


def plain(colour):
    return np.full((49, 65, 3), colour, np.uint8)


@pytest.mark.parametrize("suffix", VIDEO_SUFFIXES)
def test_colours_and_times_read_back(tmp_path, suffix):
    video = open_video(path := tmp_path / "new: folder" / f"é%d{suffix}", 25)
    for colour in COLOURS:
        video.write(plain(colour))
        video.hold(1)
    video.close()
    with av.open(str(path)) as container:
        frames = {round(f.time * 25): f.to_ndarray(format="rgb24") for f in container.decode()}
    for index, colour in enumerate(COLOURS):
        np.testing.assert_allclose(frames[2 * index][:49, :65], plain(colour), atol=8)


@pytest.mark.parametrize("fps", [30, 120])
def test_a_gif_keeps_time_in_steps_that_browsers_honour(tmp_path, fps):
    video = open_video(tmp_path / "a.gif", fps)
    for index in range(fps):
        video.write(plain(COLOURS[index % 3]))
    video.close()
    with Image.open(tmp_path / "a.gif") as image:
        assert image.info["loop"] == 0
        durations = [frame.info["duration"] for frame in ImageSequence.Iterator(image)]
    assert sum(durations) == pytest.approx(1000, abs=10)
    assert min(durations) >= 20


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
@pytest.mark.parametrize("fps", [0.5, 29.97, 30.000123, 1e6])
def test_a_movie_takes_any_rate(tmp_path, suffix, fps):
    video = open_video(path := tmp_path / f"a{suffix}", fps)
    video.write(plain(COLOURS[0]))
    video.hold(2)
    video.close()
    with av.open(str(path)) as container:
        times = [frame.time for frame in container.decode()]
    assert times == pytest.approx(np.arange(3) / fps, abs=0.003)


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(DepthforestError, match=r"\.mp4"):
        open_video(tmp_path / "a.mov", 30)
