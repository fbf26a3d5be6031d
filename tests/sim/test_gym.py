import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

NAME = "acres_rl.sim.gym:Acres/Scouting-v0"


@pytest.mark.filterwarnings("ignore:.*infinity")
def test_the_single_form_passes_the_checker(small_farm):
    check_env(gymnasium.make(NAME, farm=small_farm).unwrapped)
    check_env(gymnasium.make("acres_rl.sim.gym:Acres/Slalom-v0").unwrapped)


def test_the_vector_form_restarts_in_the_same_step_and_agrees_with_the_single(small_farm):
    batch, single = (
        gymnasium.make_vec(NAME, num_envs=3, farm=small_farm),
        gymnasium.make(NAME, farm=small_farm),
    )
    assert np.array_equal(batch.reset(seed=5)[0][0], single.reset(seed=5)[0])
    action, ended = np.array([0.2, 1], np.float32), False
    while not ended:
        seen, reward, ended, truncated, info = single.step(action)
        all_seen, rewards, terminations, truncations, infos = batch.step(np.tile(action, (3, 1)))
        assert (rewards[0], terminations[0], truncations[0]) == (reward, ended, truncated)
        assert all_seen in batch.observation_space
    assert np.array_equal(infos["final_obs"][0], seen)
    assert infos["final_info"]["ending"][0] == info["ending"]
    assert not np.array_equal(all_seen[0], seen)


def test_a_time_limit_truncates(small_farm):
    env = gymnasium.make(
        NAME, farm=small_farm, settings={"env.timeout_factor": 1e-6, "env.timeout_margin_s": 0}
    )
    env.reset(seed=0)
    assert env.step(np.zeros(2, np.float32))[2:] == (False, True, {"ending": "timeout", "is_success": False})
