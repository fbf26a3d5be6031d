"""Whether a simulated operator's corrections help a weak policy, and whether poor ones harm a good policy."""

from functools import cache

import numpy as np
from scipy import stats

from acres_rl.cli.lineup import Manner, line_up
from acres_rl.protocol import Client, places
from acres_rl.sim import evaluation

import operating
from bench import options, scratch_daemon

STEPS_PER_UPDATE = 1024 * 64
EPISODES, LABELS = 1000, 6000
SETTINGS = {
    "checkpoints.every_updates": 1,
    "checkpoints.keep": 200,
    "curriculum.stages.0.min_env_steps": 10**9,
}


class Trial:
    def __init__(self, client: Client, farm: str | None) -> None:
        self.client, self.farm = client, farm
        self.transits = cache(self._unseen_transits)

    def train(self, run: str, updates: int, parent: str | None = None, **settings) -> str:
        init_from = self.client.status(parent).last_checkpoint.file if parent else None
        budget = updates * STEPS_PER_UPDATE
        self.client.start(
            run, farm=self.farm, set=SETTINGS | settings, init_from=init_from, max_env_steps=budget
        )
        self.client.wait(run)
        return run

    def failed(self, run: str, update: int, split: str = "test") -> np.ndarray:
        """Tells for each episode whether the policy failed. All policies meet the same episodes."""
        checkpoint = places.runs_folder() / run / f"checkpoints/ckpt_{update:09}.pt"
        ((self.task, policy),) = line_up(run, str(checkpoint), [], None, Manner())
        simulator = self.task.judging(self.transits(split), self.task.config.curriculum.stages[0])
        outcomes = evaluation.completed(evaluation.drive_to_the_end(simulator, policy))
        return ~simulator.spec.ends_as("success", outcomes.ending)

    def _unseen_transits(self, split: str):
        def ends(course):
            return course.points[[0, -1]].round().tobytes()

        seen = set(map(ends, self.task.courses.transits("train", 2000, 0.4)))
        unseen = [
            course
            for course in self.task.courses.transits(split, 3 * EPISODES, 0.4)
            if ends(course) not in seen
        ]
        chosen = np.random.default_rng(0).choice(len(unseen), EPISODES, replace=False)
        return self.task.roster([unseen[index] for index in chosen])


def three_forks(trial: Trial, seed: int, looks=(5, 10, 20, 40)) -> dict:
    scout = trial.train(f"scout{seed}", 18, seed=seed)
    age = min(range(1, 19), key=lambda update: abs(trial.failed(scout, update, "validation").mean() - 0.35))
    parent = trial.train(f"parent{seed}", age, seed=seed)
    print(f"seed {seed}: the parent, at update {age}, fails {trial.failed(parent, age).sum()} of {EPISODES}")
    forks = {"plain": trial.train(f"plain{seed}", looks[-1], parent, seed=100 + seed)}
    operating.label(trial.client, parent, operating.careful, LABELS)
    for name, changes in (("practice", {"corrections.imitation_weight": 0}), ("labels", {})):
        forks[name] = trial.train(f"{name}{seed}", looks[-1], parent, seed=100 + seed, **changes)
    failed = {(name, update): trial.failed(run, update) for name, run in forks.items() for update in looks}
    for update in looks:
        print(
            f"  after {update} updates:", ", ".join(f"{name} {failed[name, update].sum()}" for name in forks)
        )
    return failed


def poor_labels(trial: Trial, seed: int, looks=(1, 2, 5, 10, 20, 40)) -> None:
    good = trial.train(f"good{seed}", 100, seed=seed)
    print(f"seed {seed}: a good policy fails {trial.failed(good, 100).sum()}; after {looks} more updates:")
    for operator in (None, operating.random_keys, operating.only_brakes, operating.always_left):
        name = operator.__name__ if operator else "no_labels"
        if operator:
            operating.label(trial.client, good, operator, LABELS)
        fork = trial.train(f"{name}{seed}", looks[-1], good, seed=100 + seed)
        print(f"  {name}:", *(trial.failed(fork, update).sum() for update in looks))
        for segment in trial.client.labels(good).segments:
            trial.client.drop_labels(good, segment.id)


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    arguments = parser.parse_args()
    with scratch_daemon() as client:
        trial = Trial(client, arguments.farm)
        results = [three_forks(trial, seed) for seed in arguments.seeds]
        pooled = {key: np.concatenate([result[key] for result in results]) for key in results[0]}
        for (name, update), failed in pooled.items():
            labels = pooled["labels", update]
            fixed, broken = int((failed & ~labels).sum()), int((labels & ~failed).sum())
            chance = (
                f"; against labels, paired, p = {stats.binomtest(fixed, fixed + broken).pvalue:.1g}"
                if fixed + broken
                else ""
            )
            print(f"all seeds, {name} after {update}: {failed.sum()} of {len(failed)}{chance}")
        for seed in arguments.seeds:
            poor_labels(trial, seed)


if __name__ == "__main__":
    main()
