"""How late an operator is: the shift at which their labels best match what the policy would have done.

A person who steers along a replay answers for a state that has passed. A person who drives is corrected by
what the vehicle does, so only replay labels are shifted.
"""

from collections.abc import Sequence

import numpy as np

from acres_rl.learners.corrections import Take

LONGEST_S = 1.0
LEAST_FRAMES, MOST_FRAMES = 100, 20_000
# A shift counts only if it leaves less than this share of the mismatch that no shift leaves.
CLEAR_GAIN = 0.9


def lag_steps(takes: Sequence[Take], step_s: float) -> int | None:
    """Takes one operator's labels, of which the newest count. Gives None if they are too few to tell."""
    longest = round(LONGEST_S / step_s)
    labels, answers, frames = [], [], 0
    for take in takes[::-1]:
        shown = np.arange(len(take.action)) - take.delay
        if frames < MOST_FRAMES and (usable := shown >= longest).any() and take.policy_action.any():
            labels.append(take.action[usable])
            answers.append(take.policy_action[shown[usable] - np.arange(longest + 1)[:, None]])
            frames += len(labels[-1])
    if frames < LEAST_FRAMES:
        return None
    label, answer = np.concatenate(labels), np.concatenate(answers, axis=1)
    mismatch = np.abs((answer - label) / (label.std(axis=0) + answer[0].std(axis=0) + 1e-6)).mean(axis=(1, 2))
    best = int(mismatch.argmin())
    return best if best < longest and mismatch[best] < CLEAR_GAIN * mismatch[0] else 0


def on_time(takes: Sequence[Take], step_s: float) -> list[Take]:
    """Pairs each replay label of a person with the state that it answered."""
    replays: dict[str, list[Take]] = {}
    for take in takes:
        if take.replay and take.operator is not None:
            replays.setdefault(take.operator, []).append(take)
    lags = {operator: lag_steps(own, step_s) or 0 for operator, own in replays.items()}
    return [
        _shifted(take, lags[take.operator]) if take.replay and take.operator is not None else take
        for take in takes
    ]


def _shifted(take: Take, lag: int) -> Take:
    answered = np.arange(len(take.action)) - take.delay - lag
    kept, rows = answered >= 0, answered[answered >= 0]
    return take._replace(
        observation=take.observation[rows],
        action=take.action[kept],
        policy_action=take.policy_action[rows],
        delay=np.zeros_like(rows),
    )
