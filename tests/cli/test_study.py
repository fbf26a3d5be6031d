import json

from rig import acres


def test_the_study_reports_every_row_beside_its_published_figure(tmp_path):
    printed = acres("study", "dagger", "--seeds", 2, "--seed", 70, "--out", tmp_path / "new").stdout
    assert "simulated" in printed
    assert "(95.6%)" in printed
    study = json.loads((tmp_path / "new/report.json").read_text())
    for name in ("clone", "gust_0.10", "dagger", "takeover", "two_operators_clone"):
        row = study["rows"][name]
        assert abs(row["success"] - row["published"]["success"]) < 0.1
        assert row["interval"][0] < row["success"] < row["interval"][1]
    assert 1.7 < study["scaling"]["clone"]["exponent"] < 2.3
    assert all((tmp_path / "new" / file).stat().st_size > 20_000 for file in ("runs.png", "curves.png"))
