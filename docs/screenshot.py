"""Saves a picture of the real console: `python docs/screenshot.py RUN OUT.svg [COLUMNS ROWS [KEY ...]]`."""

import asyncio
import sys
from pathlib import Path

from acres_rl.console.app import Console
from acres_rl.protocol import Client


async def capture(run: str, out: str, columns: str = "120", rows: str = "30", *keys: str) -> None:
    app = Console(Client().endpoint, run)
    async with app.run_test(size=(int(columns), int(rows))) as pilot:
        for key in ("", *keys):
            await pilot.press(*filter(None, [key]))
            await pilot.pause(1.5)
        Path(out).write_text(app.export_screenshot(title=f"acres-console attach {run}"), encoding="utf-8")


if __name__ == "__main__":
    asyncio.run(capture(*sys.argv[1:]))
