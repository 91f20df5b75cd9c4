import numpy as np

from depthforest.scene.identities import MAX_PEOPLE, Identities, Sighting


def at(x, z=3.0, logits=5.0):
    return Sighting((x, 0.0, z), logits)


def ids(matches):
    return [match.id for match in sorted(matches, key=lambda match: match.sighting)]


def test_walkers_keep_their_ids_while_one_hides_the_other():
    identities = Identities()
    for time in np.arange(-1, 1, 1 / 30):
        seen = [at(time)] + [at(-time, 3.4)] * int(abs(time) > 0.25)
        assert ids(identities.advance(seen, time)) == [1, 2][: len(seen)]


def test_an_id_lapses_after_a_long_absence():
    identities = Identities()
    assert [ids(identities.advance([at(0)], time)) for time in (0, 2, 9)] == [[1], [1], [2]]


def test_a_doubtful_frame_neither_drops_a_person_nor_makes_one():
    identities = Identities()
    for frame in range(20):
        odd = frame == 10
        seen = [at(0, logits=-3 if odd else 4), at(2, logits=1 if odd else -3)]
        assert [match.sighting for match in identities.advance(seen, frame / 30)] == [0]


def test_the_surest_six_are_kept():
    matches = Identities().advance([at(k, logits=0.5 + k / 2) for k in range(8)], 0)
    assert sorted(match.sighting for match in matches) == list(range(8 - MAX_PEOPLE, 8))


def test_matching_remembers_nothing():
    identities = Identities()
    identities.advance([at(0)], 0)
    assert ids(identities.match([at(0.3), at(2)], 0.03)) == [1, 2]
    assert ids(identities.advance([at(-2), at(-0.3)], 0.03)) == [2, 1]


def test_a_second_peak_on_someone_is_neither_the_hidden_person_nor_a_new_one():
    identities = Identities()
    identities.advance([at(0), at(0, 3.4)], 0)
    for frame in range(1, 10):
        twin = Sighting((0.0, -0.24, 3.1), 4.0)
        assert ids(identities.advance([at(0), twin], frame / 30)) == [1]


def test_a_chest_that_jumps_along_one_body_is_still_one_person():
    identities = Identities()
    chest, hips = Sighting((0.0, 0.0, 3.0), 3.0, 7), Sighting((0.6, 0.0, 3.0), 4.0, 7)
    for frame, seen in enumerate([[chest], [chest, hips], [hips], [chest], [chest, hips]]):
        assert ids(identities.advance(seen, frame / 30)) == [1]


def test_two_known_people_may_share_a_small_surface_and_a_newcomer_a_large_one():
    for surfaces in ([(1, 2), (3, 3), (3, 3)], [(1,), (0, 0), (0, 0)]):
        identities = Identities()
        for frame, under in enumerate(surfaces):
            seen = [Sighting((0.5 * k, 0.0, 3.0), 5.0, own) for k, own in enumerate(under)]
            assert ids(identities.advance(seen, frame / 30)) == [1, 2][: len(seen)]
