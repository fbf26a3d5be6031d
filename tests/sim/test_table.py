import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

from acres_rl.sim import table
from acres_rl.sim.neighbours import grid_of, has_neighbour
from acres_rl.sim.slalom.spec import SPEC


def answer(observation, action, query, linear):
    labels = table.table_of(SPEC, np.float32(observation), np.float32(action))
    return table.TableDriver(SPEC, labels, linear).act(np.float32(query))


def test_the_table_by_hand():
    """Labels at 0, 1 and 3.5 bandwidths weigh 1, 0.607 and nothing. Far away, the nearest one answers."""
    seen, done = [[0, 0], [0.02, 0], [0, 0.07]], [[1, 0], [0, 1], [-1, -1]]
    actions = answer(seen, done, [[0, 0], [0, 50], [np.nan, 0]], linear=False)
    np.testing.assert_allclose(actions, [[0.6225, 0.3775], [-1, -1], [0, 0]], atol=1e-3)


@pytest.mark.parametrize("count", [300, 2 * table.MOST_LABELS])
def test_the_local_fit_follows_a_slope_beyond_its_labels_and_the_table_does_not(count):
    seen = np.random.default_rng(0).uniform(0, 0.1, (count, 2))
    slopes, query = np.array([[3, -1], [1, 2]]), np.array([[0.05, 0.05], [0.12, 0.03]])
    np.testing.assert_allclose(answer(seen, seen @ slopes, query, True), query @ slopes, atol=0.005)
    assert np.abs(answer(seen, seen @ slopes, query, False) - query @ slopes)[1].max() > 0.05


@pytest.mark.parametrize("linear", [False, True])
def test_no_labels_stand_still_and_one_label_is_the_answer(linear):
    assert not answer(np.zeros((0, 2)), np.zeros((0, 2)), [[1, 1]], linear).any()
    np.testing.assert_allclose(answer([[0, 0]], [[0.5, -0.5]], [[1, 1]], linear), [[0.5, -0.5]], atol=1e-4)


@given(st.integers(0, 1000), st.integers(2, 5), st.sampled_from([1, 10, 3000]))
def test_the_grid_finds_what_a_tree_finds(seed, axes, scale):
    points, queries = np.random.default_rng(seed).normal(0, scale, (2, 80, axes)).astype(np.float32)
    distances = KDTree(points).query(queries)[0]
    reach = np.median(distances)
    assert np.array_equal(has_neighbour(grid_of(points), queries, reach), distances < reach)
