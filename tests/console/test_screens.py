import asyncio

import numpy as np
import pytest
from textual.app import App

from acres_rl.console.app import Console
from acres_rl.console.braille import Canvas
from acres_rl.console.chart import Chart, Curve, Mark
from acres_rl.protocol.launch import ensure_daemon
from acres_rl.protocol.status import Series

from rig import TINY


def screen_text(app):
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())


async def shown(pilot, text, present=True):
    async with asyncio.timeout(120):
        while (text in screen_text(pilot.app)) != present:
            await pilot.pause(0.05)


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
        await shown(pilot, "0/2 goto")
        await pilot.press("enter")
        await shown(pilot, "curriculum")
        await pilot.press("o")
        await shown(pilot, "trend")
        await pilot.press("q")
    assert client.status("first").state == "running"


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
