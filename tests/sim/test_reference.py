import pytest

from acres_rl.sim.comparison import Entrant, compare
from acres_rl.sim.suites import Choice, suite_of


def scores_of(task, noise):
    trials = suite_of(task, Choice(split="all", transits=1000, noise=noise)).trials
    return compare(trials, [Entrant(task, task.reference_driver())]).scores["reference"]["trials"]


@pytest.mark.parametrize("farm", ["", "purdue_acre/acre_fields.geojson", "cook_farm/Field_Plan_Final.zip"])
def test_it_completes_99_percent_without_noise(farm, make_task, request):
    task = make_task(farm and request.getfixturevalue("real_farms") / farm)
    for scores in scores_of(task, "off").values():
        assert scores["success"] >= 0.99
        assert scores["crop_m2"] < 3


def test_noise_costs_something_and_scores_repeat(make_task):
    scores = scores_of(make_task(), "both")
    assert scores == scores_of(make_task(workers=2), "both")
    assert scores["loops, noise"]["cost"] > scores["loops, no noise"]["cost"]
    low, high = scores["loops, no noise"]["intervals"]["success"]
    # Wilson's interval for 124 of 124.
    assert (low, high) == pytest.approx((124 / (124 + 1.96**2), 1), abs=1e-4)


def test_the_shield_takes_it_through_clutter(make_task):
    tasks = [make_task(changes={"env.shield": shield}) for shield in (False, True)]
    trials = suite_of(tasks[0], Choice("suite", missions=3, runs=8)).trials
    bare, shielded = (
        compare(
            {"dry": trials["dry"], "cluttered": trials["cluttered"]}, [Entrant(task, task.reference_driver())]
        ).scores["reference"]["trials"]["cluttered"]
        for task in tasks
    )
    assert bare["success"] < 0.5 < 0.85 < shielded["success"]
    assert bare["shielded"] == 0 < shielded["shielded"] < 0.2
