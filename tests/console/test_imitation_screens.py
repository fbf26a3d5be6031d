from acres_rl.console.app import Console

from rig import shown, waiting


async def test_an_imitation_run_from_the_console(client):
    client.start("a", config="takeover_slalom")
    waiting(client, "a", 1)
    async with Console(client.endpoint, "a", "[b]Ada").run_test(size=(80, 24)) as pilot:
        for text in ("waiting for labels", "round 0", "pull-back", "collection crashes", "labelled frames"):
            await shown(pilot, text)
        await pilot.press("f")
        await shown(pilot, "post 1")
        await pilot.press("enter", "l")
        await shown(pilot, "LABEL ONLY")
        await pilot.press("r", "left")
        await shown(pilot, "the recording drives")
        await pilot.press(*"]]")
        await shown(pilot, "ENDED: collision")
        await pilot.press("l", "t", "b")
        await shown(pilot, "YOU ARE DRIVING")
        await shown(pilot, "its success")
        await pilot.press("full_stop", "o")
        await shown(pilot, "did that help?")
        await pilot.press("a")
        await shown(pilot, "[b]Ada")
        for size in [(160, 48), (20, 5), (1, 1), (80, 24)]:
            await pilot.resize_terminal(*size)
        await pilot.press("o")
        await shown(pilot, "0 to 2 rounds")
    assert [segment.replay for segment in client.labels("a").segments] == [True, False]
