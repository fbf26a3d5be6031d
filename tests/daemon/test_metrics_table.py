import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from acres_rl.daemon.metrics_table import MetricsTable, thinned
from acres_rl.protocol.requests import GetMetrics


@given(st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=300).map(np.array), st.integers(2, 40))
def test_thinning_keeps_the_spikes_within_the_limit(values, max_points):
    kept = thinned(np.arange(len(values)) ** 2.0, values, max_points)
    assert len(kept) <= max_points
    assert (np.diff(kept) > 0).all()
    assert (values[kept].min(), values[kept].max()) == (values.min(), values.max())
    assert max_points == 2 or kept[-1] == len(values) - 1


async def test_a_growing_file_is_read_by_whole_rows(tmp_path):
    path = tmp_path / "metrics.csv"
    table, request = MetricsTable(path), GetMetrics("run", ["a"])
    assert (await table.query(request)).series["a"].values == []
    path.write_text("update,env_steps,a,b\n")
    assert (await table.query(request)).names == ["a", "b"]
    with path.open("a") as rows:
        rows.write("1,10,0.5,\n2,20,,1\n3,30,nan,1\n4,40,0.2")
        rows.flush()
        assert (await table.query(request)).series["a"].values == [0.5]
        rows.write("5,1\n")
    metrics = await table.query(request)
    assert (metrics.series["a"].env_steps, metrics.series["a"].values, metrics.cursor) == (
        [10, 40],
        [0.5, 0.25],
        4,
    )


async def test_a_long_file_is_previewed_and_keeps_its_spikes_and_every_row(tmp_path):
    path, rows = tmp_path / "metrics.csv", 300_000
    values = np.sin(np.arange(1, rows + 1)).round(4)
    values[[777, 123_456]] = 9, -9
    lines = (f"{row},{10 * row},{value},{'' if row % 50_000 else 1}\n" for row, value in enumerate(values, 1))
    path.write_text("update,env_steps,a,rare\n" + "".join(lines))
    table = MetricsTable(path)
    first = await table.query(GetMetrics("run", ["a"], preview=True))
    assert (first.cursor, first.series["a"].update[-1]) == (rows, rows)
    assert first.series["a"].values == values[np.subtract(first.series["a"].update, 1)].tolist()

    whole = await table.query(GetMetrics("run", max_points=100))
    points = dict(zip(whole.series["a"].env_steps, whole.series["a"].values))
    assert (points[7780], points[1_234_570], whole.preview) == (9, -9, False)
    assert whole.series["rare"].update == list(range(50_000, rows + 1, 50_000))
    for since in (0, 100_001, 299_990):
        every = await table.query(GetMetrics("run", ["a"], since, max_points=10**6))
        assert every.series["a"].values == values[since:].tolist()
