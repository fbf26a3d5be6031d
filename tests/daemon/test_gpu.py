import numpy as np
import pytest
import torch

from rig import SLALOM, TINY, TINY_RESIDUAL, acres, acres_json, label, train
from roads import TINY_URBAN, road, write_commonroad

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")

CONV = {"network.kind": "conv", "network.hidden": [64, 64], "ppo.rollout_steps": 4, "ppo.epochs": 1}


def two_more_updates(client, run, status):
    return client.wait(run, env_steps=client.wait(run, env_steps=status.env_steps + 1).env_steps + 1)


@pytest.mark.parametrize("changes", [{}, CONV], ids=["compact", "conv"])
def test_an_update_on_the_gpu_is_the_cpu_s_but_for_rounding(make_learner, changes):
    learners = [make_learner(changes | {"device": one, "network.amp_bf16": False}) for one in ("cpu", "cuda")]
    new = learners[0].state()["policy"]
    (expected,), (found,) = (train(learner, [0]) for learner in learners)
    for name in ("losses/value", "losses/grad_norm", "charts/value_mean"):
        assert found[name] == pytest.approx(expected[name], rel=0.02, abs=1e-3)
    steps = [
        torch.cat([(weights - new[name]).flatten() for name, weights in policy.items() if "weight" in name])
        for policy in (learner.state()["policy"] for learner in learners)
    ]
    assert torch.cosine_similarity(*steps, dim=0) > 0.95


@pytest.mark.parametrize("kind", ["conv", "residual", "urban", "ranks"])
def test_a_run_moves_between_devices(client, tmp_path, kind):
    for seed in range(6):
        write_commonroad(tmp_path / "logs" / f"{seed}.xml", road(seed))
    start = {
        "conv": {"set": TINY | CONV},
        "residual": {"config": "ppo_residual", "set": TINY_RESIDUAL},
        "urban": {"logs": tmp_path / "logs", "set": TINY_URBAN},
        "ranks": {"set": SLALOM["set"] | {"ranks.local": 2}},
    }[kind]
    for device in ("cuda", "cpu", "cuda"):
        two_more_updates(client, "a", client.start("a", device=device, **start))
        assert client.stop("a").restarts == 0
        start = {}
    assert not any("new episodes start" in event.message for event in client.events().events)
    assert acres_json("eval", "a")


def test_labels_reach_a_policy_on_the_gpu_and_its_export_needs_none(client, tmp_path, monkeypatch):
    client.start("a", set=TINY | CONV, device="cuda")
    client.wait("a", env_steps=1)
    assert label(client, "a", 30, seed=1) > 0
    two_more_updates(client, "a", client.status("a"))
    client.stop("a")
    assert np.isfinite(client.metrics("a", ["losses/imitation"]).series["losses/imitation"].values[-1])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    acres("export", "a", "--out", tmp_path / "a.npz")


def test_a_pause_gives_back_most_of_the_gpu_s_memory(client):
    idle = torch.cuda.mem_get_info()[0]
    client.start("a", set={"network.kind": "conv"}, device="cuda")
    client.wait("a", env_steps=1)
    training = torch.cuda.mem_get_info()[0]
    paused = client.pause("a")
    assert idle - torch.cuda.mem_get_info()[0] < (idle - training) / 2
    client.resume("a")
    two_more_updates(client, "a", paused)
