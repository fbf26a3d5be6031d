import numpy as np
import pytest
import torch

from acres_rl.learners.cropping import Cropper
from acres_rl.learners.networks import network_for
from acres_rl.protocol.settings.stages import StageSettings
from acres_rl.sim import stepping
from acres_rl.sim.scouting.inputs import cut_crop

from rig import train

CONV = {"network.kind": "conv", "network.hidden": [64, 64]}


def observations(task, count):
    simulator = task.training(StageSettings("goto", transits=20), count)
    simulator.seed((0,))
    stepping.begin(simulator)
    return torch.from_numpy(simulator.observation)


def test_the_device_s_crop_is_the_simulator_s(make_task):
    task, random = make_task(changes=CONV), np.random.default_rng(0)
    ground, corner = task.farm.ground, np.array([task.farm.ground.west_m, task.farm.ground.south_m])
    places = corner + random.uniform(-30, 16 * np.array(ground.tile_index.shape[::-1]) + 30, (600, 2))
    headings = random.uniform(-np.pi, np.pi, 600)
    # Some put every sample on the edge of a cell.
    places[:100], headings[:100] = places[:100].round() + 0.25, 0
    poses = np.column_stack([places, np.cos(headings), np.sin(headings)]).astype(np.float32)
    expected = np.empty((600, 64, 64), np.uint8)
    for codes, pose in zip(expected, poses):
        cut_crop(codes, pose, ground)
    cut = Cropper(task.spec.crop)(torch.from_numpy(poses))
    assert cut.dtype == torch.uint8
    assert np.array_equal(cut, expected)
    assert set(np.unique(expected)) == set(range(6))


@pytest.mark.parametrize(("soil_water", "channels"), [(False, 4), (True, 5)])
def test_bfloat16_convolutions_stay_near_float32(make_task, soil_water, channels):
    task = make_task(changes=CONV | {"observation.soil_water": soil_water})
    exact, quick = (network_for(task.spec, task.config, kind) for kind in (torch.float32, torch.bfloat16))
    assert exact.state_dict()["encoder.crop.0.weight"].shape == (32, channels, 3, 3)
    inputs = exact.inputs(observations(task, 8))
    gap = (quick.value(inputs) - exact.value(inputs)).abs().max()
    assert 0 < gap < 0.05 * exact.value(inputs).abs().max()


def test_it_trains_every_layer_and_resumes_exactly_with_other_workers(make_learner):
    size = CONV | {"env.num_envs": 40, "ppo.rollout_steps": 4, "ppo.epochs": 1}
    original, restored = make_learner(size), make_learner(size, workers=2)
    new = original.state()["policy"]
    del new["obstacle_samples"], new["overreach"]
    train(original, [0])
    state = original.state()
    assert not any(state["policy"][name].equal(weights) for name, weights in new.items())
    assert restored.restore(state)
    assert train(restored, [1]) == train(original, [1])
