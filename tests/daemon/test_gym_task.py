import os
import signal

import numpy as np
import pytest
from gymnasium.spaces import Box

from acres_rl.protocol import AcresError
from acres_rl.protocol.settings.loading import configure, override, read_differences
from acres_rl.sim import stepping
from acres_rl.sim.gym_task.task import GymTask
from acres_rl.sim.gym_task.worker import spanning
from acres_rl.sim.workers import Workers

from rig import acres, acres_json, children, has_ended, until

MODULE = """
import os
from copy import deepcopy
import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete

class Aim(gymnasium.Env):
    "It pays for an action near its goal, and one that is very near ends it."
    observation_space = Dict(goal=Box(10, 20, (1,)), mood=Discrete(2))
    action_space = Box(10, 20, (1, 1))

    def __init__(self, fault=""):
        self.fault = fault

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = {"goal": self.np_random.uniform(12, 18, 1).astype("f"), "mood": 1}
        return deepcopy(self.seen), {}

    def step(self, action):
        assert action in self.action_space
        eval(self.fault or "0")
        miss = abs(action.item() - self.seen["goal"].item())
        return deepcopy(self.seen), -miss, miss < 0.1, False, {"is_success": miss < 0.1}

for name, fault in {"Aim": "", "Raises": "1 / 0", "Dies": "os._exit(1)"}.items():
    gymnasium.register(f"{name}-v0", Aim, max_episode_steps=8, kwargs={"fault": fault})
"""


@pytest.fixture
def gym_task(tmp_path):
    (tmp_path / "mine.py").write_text(MODULE)

    def make(name, workers=1):
        changes = {"env.gym_id": name, "env.gym_path": str(tmp_path)}
        return GymTask(override(configure(read_differences("ppo_gym")), changes), Workers(workers))

    return make


def test_a_user_s_environment_trains_through_a_worker_s_death(gym_task, client, tmp_path):
    settings = (
        "env.gym_id=mine:Aim-v0",
        "env.workers=2",
        "ppo.rollout_steps=32",
        "ppo.epochs=4",
        "ppo.gamma=0.5",
    )
    options = [word for setting in settings for word in ("--set", setting)]
    assert "rewind" in acres("train", "g", *options, "--max-env-steps", 0, cwd=tmp_path).stderr
    status = client.wait("g", env_steps=1)
    os.kill(children(status.pid)[0], signal.SIGKILL)
    until(lambda: any(client.metrics("g", ["endings/worker_lost"]).series["endings/worker_lost"].values))
    until(lambda: client.status("g").window.mean_return > status.window.mean_return / 2)
    workers = children(status.pid)
    assert (client.status("g").pid, len(workers) >= 2) == (status.pid, True)
    with pytest.raises(AcresError, match="cannot be copied"):
        client.takeover("g", "Ada", "step")
    client.stop("g")
    until(lambda: all(map(has_ended, workers)))
    scores = acres_json("eval", "g", here=True)["drivers"]
    assert scores.keys() == {"policy"}
    assert scores["policy"]["return"] > status.window.mean_return / 2


def test_actions_span_the_bounds():
    bounds = Box(np.float32([10, -3]), np.float32([20, 1]))
    actions = np.float32([[0, 0], [0.5, -0.5], [-1, 1]])
    assert spanning(bounds, actions).tolist() == [[15, -1], [17.5, -2], [10, 1]]


def test_results_do_not_depend_on_the_workers(gym_task):
    def episodes(workers):
        simulator = gym_task("mine:Aim-v0", workers).judging(5, (1,))
        stepping.begin(simulator)
        steps = [
            stepping.advance(simulator, (simulator.observation[:, :1] - 15) / 5 + 2 * (n != 10))
            for n in range(12)
        ]
        return np.array([(one.terms[:, 0], one.ending) for one in steps])

    np.testing.assert_array_equal(one := episodes(1), episodes(2))
    assert (one[7, 1].tolist(), one[10, 1].tolist()) == ([2] * 5, [0] * 5)


def test_environments_that_cannot_work_are_named(gym_task):
    for name, cause in {
        "CartPole-v1": "needs a Box",
        "Pendulm-v1": "Did you mean",
        "yours:A-v0": "gym_path",
    }.items():
        with pytest.raises(AcresError, match=cause):
            gym_task(name)
    for name, cause in {"Raises": "raised ZeroDivisionError", "Dies": "keep dying"}.items():
        stepping.begin(simulator := gym_task(f"mine:{name}-v0").judging(1, (0,)))
        with pytest.raises(AcresError, match=cause):
            for _ in range(20):
                stepping.advance(simulator, np.zeros((1, 1)))
