import tomllib
from pathlib import Path

import numpy as np
import pytest

from acres_rl.protocol.settings.drivers import ResidualSettings, ShieldSettings
from acres_rl.protocol.settings.loading import override
from acres_rl.protocol.settings.stages import StageSettings
from acres_rl.protocol.settings.training import Config
from acres_rl.protocol.settings.world import VehicleSettings
from acres_rl.sim.records import empty_rows, for_kernels
from acres_rl.sim.residual import ActionLaw
from acres_rl.sim.scouting import hazards, judging, shield
from acres_rl.sim.scouting.farm import ground
from acres_rl.sim.scouting.farm.brinks import brinks_of
from acres_rl.sim.scouting.sensors import Readings
from acres_rl.sim.scouting.spec import SPEC, spec_for
from acres_rl.sim.scouting.state import Rules
from acres_rl.sim.task import NOT_ENDED

GOLDEN = tomllib.loads(Path(__file__).with_name("golden.toml").read_text())


def vectors(kind):
    return pytest.mark.parametrize("vector", GOLDEN[kind], ids=lambda vector: vector.get("name"))


@vectors("law")
def test_the_law_and_its_inverse(vector):
    settings = ResidualSettings(enabled=True, alpha=vector["alpha"])
    spec = spec_for(Config(residual=settings), None)
    law, observation = ActionLaw.of(spec, settings), np.zeros((1, spec.observation_size), np.float32)
    observation[:, spec.columns("reference")] = vector["reference"]
    command = law.command(observation, np.float32([vector["action"]]))
    assert command[0] == pytest.approx(vector["command"], abs=1e-6)
    assert law.command(observation, law.action(observation, command)[0]) == pytest.approx(command)


@vectors("shield")
def test_the_shield(vector):
    """The vehicle is at the origin and heads east."""
    scan, angles = np.full(360, 30, np.float32), np.radians(np.arange(-60, 61))
    scan[np.arange(-60, 61)] = np.minimum(vector.get("wall_m", 30) / np.cos(angles), 30)
    scan[90] = vector.get("left_m", 30)
    tiles = np.full((1, 32, 32), ground.LANE, np.uint8)
    tiles[:, :, 2 * (2 + vector.get("deep_crop_m", 14)) :] = ground.DEEP_CROP
    if "ditch_left_m" in vector:
        tiles[:, 2 * (8 + vector["ditch_left_m"]) :] = ground.OBSTACLE
    land = ground.Ground(-2.0, -8.0, np.zeros((1, 1), np.int32), tiles)
    readings = empty_rows(Readings, 1)[0]
    readings["speed_mps"] = vector["speed_mps"]
    vehicle = VehicleSettings() if vector.get("steers", True) else VehicleSettings(steering_rate_radps=1e-12)
    settings = for_kernels(ShieldSettings()), for_kernels(vehicle)
    scratch = np.empty(hazards.HAZARDS_SHAPE)
    given = shield.shielded(
        *map(float, vector["asked"]), readings, scan, 30.0, scratch, land, brinks_of(land), *settings
    )
    assert given == pytest.approx(vector["given"], abs=1e-5)


@vectors("reward")
def test_the_reward_and_the_shaping_term(vector):
    config = override(
        Config(), {"env.rewards": "residual", "rewards.failure": 1200, "rewards.collision": 1500}
    )
    rules, terms = for_kernels(Rules.of(config, StageSettings("any"), training=True)), np.zeros(10)
    endings = {ending.name: code for code, ending in enumerate(SPEC.endings)}
    orders = judging.Orders(0.0, vector.get("squared_change", 0.0), vector.get("shield_change", 0.0))
    ending = endings.get(vector.get("ending"), NOT_ENDED)
    judging.reward(terms, orders, judging.Deeds(**vector["deeds"]), ending, rules)
    assert terms == pytest.approx(vector["terms"], abs=1e-6)
