import gc
import shutil

import numpy as np
import pytest
from textual._styles_cache import StylesCache
from textual.app import App

from acres_rl.console import steering
from acres_rl.console.app import Console
from acres_rl.console.braille import Canvas
from acres_rl.console.chart import Chart, Curve, Mark
from acres_rl.console.map_view import painted
from acres_rl.protocol.launch import ensure_daemon
from acres_rl.protocol.scene import Box, Pose, Scene
from acres_rl.protocol.status import Series

from rig import TINY, label, screen_text, shown


async def test_the_overview_follows_and_controls_a_run(client, runs, small_farm):
    client.start("a", farm=small_farm, set=TINY)
    async with Console(client.endpoint, "a").run_test(size=(80, 24)) as pilot:
        for text in ("▶ 1 scout_loops", "✗ steps", "deep in crop", "0 to "):
            await shown(pilot, text)
        await pilot.press("P")
        await shown(pilot, "‖ paused")
        for size in [(160, 48), (20, 5), (1, 1), (80, 24)]:
            await pilot.resize_terminal(*size)
            await pilot.pause()
        await pilot.press("question_mark")
        await shown(pilot, "Save a checkpoint now")
        await pilot.press("q", "x")
        await shown(pilot, "Stop a?")
        await pilot.press("n")
        assert client.status("a").state == "paused"
        await pilot.press("x", "y")
        await shown(pilot, "■ stopped")

        client.shutdown()
        await shown(pilot, "The daemon is gone")
        assert "✓ 0 goto" in screen_text(pilot.app)
        ensure_daemon(runs)
        await shown(pilot, "The daemon is gone", present=False)


async def test_the_runs_screen_starts_and_opens_a_run(client, small_farm):
    async with Console(client.endpoint).run_test(size=(80, 24), notifications=True) as pilot:
        await shown(pilot, "No runs yet")
        await pilot.press("p", "x", "enter", "n", *"[b]x", "enter")
        await shown(pilot, "'[b]x' is no run name")
        await pilot.press("n", *"first", "tab", "tab")
        pilot.app.focused.value = str(small_farm)
        await pilot.press("enter")
        await shown(pilot, "0/5 goto")
        await pilot.press("enter")
        await shown(pilot, "curriculum")
        await pilot.press("o")
        await shown(pilot, "trend")
        await pilot.press("q")
    assert client.status("first").state == "running"


async def test_settings_and_the_stage_change_from_the_console(finished, client):
    client.start("a", max_env_steps=0)
    client.pause("a")
    async with Console(client.endpoint, "a").run_test(size=(80, 24), notifications=True) as pilot:
        await shown(pilot, "‖ paused")
        await pilot.press("s")
        await shown(pilot, "budget.max_minutes")
        await pilot.press("down", "enter", *"soon", "enter")
        await shown(pilot, "Bad value for budget.max_minutes")
        await pilot.press("enter", "9", "enter")
        await shown(pilot, "from 0.0 to 9.0")
        await pilot.press("g", "end", "enter")
        await shown(pilot, "stage 5/5")
    assert client.status("a").stage.index == 5


async def test_no_metric_or_size_ends_any_screen(finished, client, runs):
    label(client, "a", steps=5)
    shutil.copytree(finished, runs / "b")
    cells = {"constant": ["0.3", "0.30000000000000004"], "nan": ["nan", "inf"], "huge": ["-1e308", "1.7e308"]}
    cells |= {"missing": ["", ""], "window/success": ["1e308", "-5"], "window/return": ["0", "1e-320"]}
    rows = [
        ["update", "env_steps", *cells],
        *([str(row), str(row * 10**17), *(two[row % 2] for two in cells.values())] for row in range(1, 9)),
    ]
    (finished / "metrics.csv").write_text("".join(",".join(row) + "\n" for row in rows))

    async def resize():
        for size in [(160, 48), (20, 5), (1, 1), (300, 3), (80, 24)]:
            await pilot.resize_terminal(*size)
            await pilot.pause()

    async with Console(client.endpoint).run_test(size=(80, 24)) as pilot:
        await shown(pilot, "✓ finished")
        await pilot.press("enter")
        await shown(pilot, "0 to ")
        await pilot.press("m")
        await shown(pilot, "last 0.3")
        await pilot.press("v")
        await shown(pilot, "other runs")
        await pilot.press("space", "enter")
        for name in cells:
            await shown(pilot, f"─ {name} ")
            await pilot.press("plus", "y", "y", "minus", "down")
        await pilot.press("slash", *"[lftq", "enter")
        await shown(pilot, "no name matches")
        await resize()
        for key, text in [("f", "did that help?"), ("l", "5 frames"), ("s", "ppo.epochs"), ("t", "FROZEN")]:
            await pilot.press(key)
            await shown(pilot, text)
            await resize()
            await pilot.press("question_mark")
            await shown(pilot, "q closes")
            await pilot.press("q")


async def test_the_other_keys_of_the_drive_and_labels_screens(finished, client, runs):
    async with Console(client.endpoint, "a", "[b]Ada").run_test(size=(80, 24), notifications=True) as pilot:
        await pilot.press("f")
        await shown(pilot, "transit of")
        await pilot.press("right", "enter", "right_square_bracket", "right_square_bracket", "r")
        await shown(pilot, "ENDED")
        await pilot.press("n")
        await shown(pilot, "FROZEN")
        await pilot.press("t", "left_square_bracket", "left_square_bracket", "full_stop", "full_stop")
        await shown(pilot, "0.2 s")
        await pilot.press("p")
        await shown(pilot, "POLICY IS DRIVING")
        await pilot.mouse_down(offset=(0, 10))
        await shown(pilot, "+1.00")
        await pilot.press("b", "full_stop", "u")
        await shown(pilot, "FROZEN")
        await pilot.press("b", "full_stop", "o")
        await shown(pilot, "Kept")
        assert [segment.dropped for segment in client.labels("a").segments] == [True, False]
        await pilot.press("l")
        await shown(pilot, "[b]Ada")
        await shown(pilot, "has not trained since")
        await pilot.press("down", "u")
        await shown(pilot, "dropped", present=False)

        with client.takeover("a", "Bo"):
            await pilot.press("t")
            await shown(pilot, "Bo has the wheel")
        await pilot.press("t", "b")
        await shown(pilot, "YOU ARE DRIVING")
        client.shutdown()
        await shown(pilot, "STOPPED")
        ensure_daemon(runs)
        await pilot.press("t")
        await shown(pilot, "FROZEN")


async def test_a_person_who_presses_no_key_for_long_is_frozen(finished, client, monkeypatch):
    monkeypatch.setattr(steering, "UNATTENDED_S", 0.3)
    async with Console(client.endpoint, "a").run_test(size=(80, 24)) as pilot:
        await pilot.press("t", "b")
        await shown(pilot, "FROZEN: no key for 0.3 s")


async def test_closed_screens_leave_no_rendered_lines_behind(finished, client):
    async with Console(client.endpoint, "a").run_test(size=(80, 24)) as pilot:
        kept = []
        for _ in range(10):
            for key, text in [("s", "ppo.epochs"), ("o", "curriculum")]:
                await pilot.press(key)
                await shown(pilot, text)
            gc.collect()
            kept.append(sum(type(one) is StylesCache for one in gc.get_objects()))
    assert min(kept[-3:]) <= max(kept[:3])


def test_the_map_has_the_heading_up_and_left_on_the_left():
    view = Pose(100, 50, np.pi)
    ahead_left = Box("obstacle", Pose(94, 44, 0), 4, 4)
    rows = ["".join(text for text, _ in row) for row in painted(Scene(view, 20, 100, [ahead_left]), 40, 20)]
    row, column = np.mean(
        [(y, x) for y, text in enumerate(rows) for x, letter in enumerate(text) if letter != " "], axis=0
    )
    assert (row, column) == pytest.approx((3.5, 7.5), abs=0.6)


@pytest.mark.parametrize(
    "values", [[0.3, 0.1 + 0.2], [0.0, 0.0], [5.0], [-1e308, 1e308], [np.nan, np.inf], []]
)
async def test_no_values_end_a_chart(values):
    app, chart = App(), Chart("title", "chart")
    async with app.run_test(size=(30, 8)) as pilot:
        await app.mount(chart)
        steps = [10**12 + index for index in range(len(values))]
        chart.show([Curve(Series(steps, steps, values), "red")], [Mark(5, "stage"), Mark(10**15, "label")], 0)
        await pilot.pause()
        assert any("⠀" < letter <= "⣿" for letter in screen_text(app)) == bool(values)


def test_a_diagonal_in_braille():
    canvas = Canvas(2, 1)
    canvas.line(np.array([0.0, 1.0]), np.array([0.0, 1.0]), "red")
    assert canvas.rows() == [[("⡠⠊", "red")]]
