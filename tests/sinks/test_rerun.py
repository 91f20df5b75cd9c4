import numpy as np
import rerun

from tests.sinks.takes import CAST, script, standing, write


def read_rrd(path, component):
    """Entity and frame, to value."""
    return {
        (chunk.entity_path, row.get("frame")): row[component]
        for chunk in rerun.chunk.RrdReader(path).stream()
        for row in chunk.to_record_batch().to_pylist()
        if row.get(component) is not None
    }


def test_people_stand_on_the_floor_and_are_cleared_when_they_leave(tmp_path):
    path = write(tmp_path / "a.rrd", script(), guessed_depth=True)
    points = read_rrd(path, "Points3D:positions")
    assert len(points) == sum(map(len, CAST))
    for index, cast in enumerate(CAST):
        for who in cast:
            found = points[f"/world/people/{who}/joints", index]
            np.testing.assert_allclose(found, standing(who, index), atol=1e-5)
    gone = {(f"/world/people/{n}/{shape}", n + 3) for n in (1, 2) for shape in ("joints", "bones")}
    assert set(read_rrd(path, "Clear:is_recursive")) == gone
    assert read_rrd(path, "TextLog:text")["/events", 1] == ['{"type": "enter", "person": 1}']
    right_up_back = [[3, 1, 6]]
    assert read_rrd(path, "ViewCoordinates:xyz")["/world", None] == right_up_back
    assert "guess" in read_rrd(path, "TextDocument:text")["/note", None][0]
