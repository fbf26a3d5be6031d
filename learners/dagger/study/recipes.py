"""The study's rows: the settings of each, and the figures that the lesson published for it."""

from collections.abc import Mapping
from typing import NamedTuple

from acres_rl.sim.slalom.arm import FASTEST_RADPS

Changes = Mapping[str, object]

# Rows start from the preset `dagger_slalom`. The lesson has none of ACRES' three methods.
LESSON: Changes = {"dagger.policy": "table", "dagger.correct_lag": False, "dagger.commit": False}
# As many calm demonstrations as hold the frames of four rounds.
MATCHED_DEMONSTRATIONS = 39
POSTS = range(1, 7)


class Row(NamedTuple):
    """The policy after `round` under `changes`. Rows with the same changes share their rounds."""

    name: str
    changes: Changes
    round: int
    published: Mapping[str, float] = {}


def _row(
    name: str, changes: Changes, round: int = 4, success: float | None = None, **published: float
) -> Row:
    return Row(
        name, changes, round, published if success is None else {"success": success / 100, **published}
    )


def _lesson(**dagger: object) -> Changes:
    return {**LESSON, **{f"dagger.{key}": value for key, value in dagger.items()}}


def _people(labeller: str, **simulated: object) -> Changes:
    settings = {f"dagger.simulated.{key}": value for key, value in simulated.items()}
    return {"dagger.labeller": f"simulated_{labeller}", **settings}


def _gust(radps: float, success: float, crashes: float) -> Row:
    changes = _lesson(demonstrations=MATCHED_DEMONSTRATIONS, injected_noise=radps / FASTEST_RADPS)
    return _row(f"gust_{radps:.2f}", changes, 0, success, demonstration_crashes=crashes)


def _loop(name: str, round: int, success: float, *measures: float) -> Row:
    names = ("labelled_frames", "steps_lost", "own_error", "far_share", "pull_back", "collection_crashes")
    return _row(name, LESSON, round, success, **dict(zip(names, measures)))


def _person(name: str, who: Changes, round: int, success: float, *measures: float) -> Row:
    published = dict(zip(("labelled_frames", "collection_crashes"), measures))
    return _row(name, {**LESSON, **who}, round, success, **published)


def _pair(name: str, round: int, success: float, first_post: float) -> Row:
    return _row(name, {**LESSON, **_people("pair")}, round, success, first_post_touched=first_post / 100)


def _posts(posts: int) -> Changes:
    return LESSON if posts == 5 else {**LESSON, "slalom.posts": posts}


CLONE = _loop("clone", 0, 63.5, 0, 60.5, 0.139, 0.234, -0.001)
CLONE = CLONE._replace(published={**CLONE.published, "first_post_touched": 0.13})
DAGGER = _loop("dagger", 4, 95.6, 3228, 9.6, 0.083, 0.001, 0.119, 5.2)
SCALING = {
    kind: [_row(f"{kind}_{posts}_posts", _posts(posts), round) for posts in POSTS]
    for kind, round in (("clone", 0), ("dagger", 4))
}
PERSON = ("labelled_frames", "person_s", "collection_crashes")

# Each table's title, the measures that it shows beside success, and its rows.
TABLES: dict[str, tuple[tuple[str, ...], list[Row]]] = {
    "Three ways to buy the same number of frames": (
        ("frames", "demonstration_crashes"),
        [
            _row("more_demonstrations", _lesson(demonstrations=MATCHED_DEMONSTRATIONS), 0, 59.0),
            _gust(0.05, 78.5, 0.0),
            _gust(0.10, 95.5, 0.04),
            _gust(0.15, 99.0, 0.36),
            DAGGER,
        ],
    ),
    "The loop, round by round": (
        ("labelled_frames", "steps_lost", "own_error", "far_share", "pull_back"),
        [
            CLONE,
            _loop("dagger_1_round", 1, 78.5, 834, 40.8, 0.112, 0.016, 0.042),
            _loop("dagger_2_rounds", 2, 87.0, 1713, 24.6, 0.096, 0.005, 0.076),
            DAGGER,
            _row("dagger_8_rounds", LESSON, 8, 98.4, collection_crashes=5.6),
        ],
    ),
    "What to keep, and whether rounds matter": (
        ("far_share", "collection_crashes"),
        [
            DAGGER,
            _row(
                "demonstrations_and_newest",
                _lesson(keep="demonstrations_and_newest"),
                4,
                76.7,
                far_share=0.064,
            ),
            _row("newest_only", _lesson(keep="newest"), 4, 3.6, far_share=0.54),
            _row("one_batch", _lesson(episodes=20), 1, 96.2, collection_crashes=8.4),
            _row("one_batch_of_40", _lesson(episodes=40), 1, 98.4, collection_crashes=16.9),
        ],
    ),
    "What a label costs when a simulated person gives it": (
        PERSON,
        [
            DAGGER,
            _person("noisy_labels", _people("noisy"), 4, 94.6, 3286, 4.9),
            _person("noisy_labels_1.6", _people("noisy", noise=1.6), 4, 87.4),
            _person("replay_0.1", _people("late", reaction_s=0.1), 4, 96.3, 3428, 3.8),
            _person("replay_0.3", _people("late", reaction_s=0.3), 4, 79.1, 3166, 9.0),
            _person("replay_0.4", _people("late", reaction_s=0.4), 4, 6.6, 2589, 13.8),
            _person("takeover_0.0", _people("takeover", reaction_s=0.0), 4, 70.9),
            _person("takeover", _people("takeover"), 4, 72.3, 1209, 0.8),
            _person("takeover_0.5", _people("takeover", reaction_s=0.5), 4, 67.7),
            _person("takeover_10_rounds", _people("takeover"), 10, 79.2, 3072, 1.2),
        ],
    ),
    "Two simulated people": (
        ("first_post_touched",),
        [
            CLONE,
            _pair("two_operators_clone", 0, 24.0, 18.0),
            _pair("two_operators_1_round", 1, 6.8, 62.8),
            _pair("two_operators_2_rounds", 2, 0.3, 91.1),
            _pair("two_operators", 4, 0.0, 92.6),
        ],
    ),
    "The same simulated people, with ACRES' defaults": (
        (*PERSON, "set_aside"),
        [
            _row("acres_clone", {}, 0),
            _row("acres_dagger", {}),
            _row("acres_noisy_labels", _people("noisy")),
            _row("acres_takeover_2_rounds", _people("takeover"), 2),
            _row("acres_takeover", _people("takeover")),
            _row("acres_replay_0.0", _people("late", reaction_s=0.0, jitter_s=0.1)),
            _row("acres_replay_0.2", _people("late", reaction_s=0.2, jitter_s=0.1)),
            _row("acres_replay_0.4", _people("late", reaction_s=0.4, jitter_s=0.1)),
            _row("acres_two_operators", _people("pair")),
            _row("acres_two_anonymous", _people("pair", anonymous=True)),
        ],
    ),
    "The same, each without the method that it needs": (
        PERSON,
        [
            _row(
                "unshifted_replay_0.4",
                {**_people("late", reaction_s=0.4, jitter_s=0.1), "dagger.correct_lag": False},
            ),
            _row("uncommitted_two_operators", {**_people("pair"), "dagger.commit": False}),
        ],
    ),
    "From one post to six": (("steps_lost",), [row for pair in zip(*SCALING.values()) for row in pair]),
}
ROWS = {row.name: row for _, rows in TABLES.values() for row in rows}

# What the pictures show: published rows beside ACRES', and curves with their axis and its measure.
TWINS = (
    ("clone", "dagger"),
    ("takeover", "acres_takeover"),
    ("replay_0.4", "acres_replay_0.4"),
    ("two_operators", "acres_two_anonymous"),
)
CURVES: tuple[tuple[str, str, Mapping[str, tuple[str, ...]]], ...] = (
    (
        "labelled frames",
        "labelled_frames",
        {
            "the program labels": ("clone", "dagger_1_round", "dagger_2_rounds", "dagger", "dagger_8_rounds"),
            "taking over": ("clone", "takeover", "takeover_10_rounds"),
            "taking over, ACRES": ("acres_clone", "acres_takeover_2_rounds", "acres_takeover"),
            "two operators": ("two_operators_clone", "two_operators_1_round", "two_operators"),
        },
    ),
    (
        "reaction time, s",
        "reaction_s",
        {
            "replay": ("replay_0.1", "replay_0.3", "replay_0.4"),
            "replay, ACRES": ("acres_replay_0.0", "acres_replay_0.2", "acres_replay_0.4"),
            "taking over": ("takeover_0.0", "takeover", "takeover_0.5"),
        },
    ),
)
