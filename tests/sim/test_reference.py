import pytest

from acres_rl.sim.comparison import compare
from acres_rl.sim.suites import suite_of


def scores_of(task, noise):
    trials = suite_of(task, "all", (), 1000, 1, noise).trials
    return compare(trials, [task.reference_driver()]).scores["reference"]["trials"]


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
