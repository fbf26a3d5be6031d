"""Imitation on field loops: DAgger against cloning, and the choice of defaults for a keyboard operator."""

import sys
import time
from pathlib import Path

from acres_rl.cli.lineup import Manner, line_up
from acres_rl.protocol import Client
from acres_rl.sim import comparison
from acres_rl.sim.suites import Choice, suite_of

import operating
from bench import options, scratch_daemon

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from rig import waiting

RUNS = 10
SITTINGS, LABELS_PER_SITTING = 3, 2000
VARIANTS = {
    "defaults": {},
    "1 component": {"dagger.components": 1},
    "local": {"dagger.policy": "local"},
    "table": {"dagger.policy": "table"},
    "no lag correction": {"dagger.correct_lag": False},
    "no commitment": {"dagger.commit": False},
}


def scores(run: str, checkpoint: str = "latest", driver: int = 0) -> str:
    """Drives each validation loop both ways, ten times, with sensor errors."""
    entrant = line_up(run, checkpoint, ["reference"], None, Manner())[driver]
    trials = suite_of(entrant.task, Choice(split="validation", transits=0, runs=RUNS)).trials
    (result,) = comparison.compare(trials, [entrant]).scores.values()
    return f"{result['successes']}/{result['episodes']}, cost {result['cost']:.0f}"


def train(client: Client, run: str, farm: str | None, settings: dict, parent: str | None = None):
    init_from = client.checkpoint(parent).last_checkpoint.file if parent else None
    config = "takeover_scouting" if settings.get("dagger.labeller") == "person" else "dagger_scouting"
    client.start(run, config=config, farm=farm, set=settings, init_from=init_from)
    return waiting(client, run, 1)


def against_cloning(client: Client, farm: str | None, seed: int) -> None:
    for demonstrations, episodes in ((8, 8), (1, 1)):
        name, began = f"{seed}_{episodes}", time.perf_counter()
        settings = {"seed": seed, "dagger.demonstrations": demonstrations, "dagger.episodes": episodes}
        frames = train(client, f"dagger{name}", farm, settings).round.measures["frames"]
        seconds = time.perf_counter() - began
        print(f"seed {seed}: DAgger, {frames:,.0f} frames in {seconds:.0f} s: {scores(f'dagger{name}')}")
        print(f"  its round 0: {scores(f'dagger{name}', 'ckpt_000000001.pt')}", flush=True)
        # Cloning gets whole loops until it has at least as many frames.
        count, cloned = demonstrations + 3 * episodes, 0
        while cloned < frames:
            run = f"clone{name}_{count}"
            settings = {"seed": seed, "dagger.demonstrations": count, "dagger.rounds": 0}
            cloned = train(client, run, farm, settings).round.measures["frames"]
            count += max(round(count * (frames / cloned - 1)), 1)
        print(f"  cloning, {cloned:,.0f} frames: {scores(run)}")
    print(f"  reference: {scores(run, driver=1)}")


def keyboard(client: Client, farm: str | None, seed: int) -> None:
    """The operator labels beside the default policy. Each variant is then fitted to those same labels."""
    for start, advise in (("own", False), ("own", True), ("reference", False), ("reference", True)):
        run, settings = f"{start}{seed}{advise}", {"seed": seed, "dagger.labeller": "person"}
        status = train(client, run, farm, settings | ({"dagger.demonstrations": 0} if start == "own" else {}))
        if start == "own":
            operating.drive(client, run, operating.careful, seed, seed=seed)
            status = waiting(client, run, status.update + 1)
        print(
            f"seed {seed}, {start} demonstrations, {'replay' if advise else 'takeover'}: before {scores(run)}"
        )
        for sitting in range(SITTINGS):
            client.pause(run)
            operating.label(
                client, run, operating.careful, LABELS_PER_SITTING, 1000 * (sitting + seed), advise
            )
            status = waiting(client, run, client.resume(run).update + 1)
        print(
            " ", client.audit_labels(run).operators[0], f"{status.round.measures['set_aside']:.0f} set aside"
        )
        for number, (variant, changes) in enumerate(VARIANTS.items()):
            if advise or "dagger.correct_lag" not in changes:
                fork = f"{run}_{number}"
                only_fit = {
                    "seed": seed,
                    "dagger.rounds": 0,
                    "dagger.demonstrations": 0,
                    "dagger.judged_episodes": 1,
                }
                train(client, fork, farm, only_fit | changes, run)
                print(f"  {variant}: {scores(fork)}", flush=True)
        client.stop(run)


def onward(client: Client, farm: str | None, seed: int, looks=(0, 1, 5, 20, 50)) -> None:
    """PPO on loops, from an imitation policy and from random weights."""
    parent = train(client, f"parent{seed}", farm, {"seed": seed}).last_checkpoint.file
    settings = {
        "seed": seed,
        "curriculum.start_stage": 1,
        "curriculum.stages.1.fields": "all",
        "checkpoints.every_updates": 1,
        "checkpoints.keep": 99,
    }
    for run, init_from in ((f"seasoned{seed}", parent), (f"new{seed}", None)):
        client.start(run, farm=farm, set=settings, init_from=init_from, max_env_steps=looks[-1] * 2**16)
        client.wait(run)
        print(f"{run}:", "; ".join(f"update {look} {scores(run, f'ckpt_{look:09}.pt')}" for look in looks))


def main() -> None:
    trials = {"cloning": against_cloning, "keyboard": keyboard, "ppo": onward}
    parser = options(__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--only", nargs="+", choices=trials, default=trials)
    arguments = parser.parse_args()
    with scratch_daemon() as client:
        for name in arguments.only:
            for seed in arguments.seeds:
                trials[name](client, arguments.farm, seed)


if __name__ == "__main__":
    main()
