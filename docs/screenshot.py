"""Saves a picture of the real console: `python docs/screenshot.py RUN OUT.png [COLUMNS ROWS [KEY ...]]`.

A number with a point among the keys waits that many seconds.
"""

import asyncio
import sys
from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFont
from rich.style import Style

from acres_rl.console.app import Console
from acres_rl.console.braille import BLANK, DOT_BITS
from acres_rl.protocol import Client

WIDTH, HEIGHT = 9, 18
FONTS = [
    ImageFont.truetype(Path(matplotlib.get_data_path(), f"fonts/ttf/DejaVuSansMono{weight}.ttf"), 15)
    for weight in ("", "-Bold")
]


def draw_cell(draw: ImageDraw.ImageDraw, x: int, y: int, letter: str, style: Style) -> None:
    ink, paper = (colour.get_truecolor() if colour else (224,) * 3 for colour in (style.color, style.bgcolor))
    if style.reverse:
        ink, paper = paper, ink
    draw.rectangle((x, y, x + WIDTH - 1, y + HEIGHT - 1), paper)
    if 0 <= (bits := ord(letter) - BLANK) < 256:
        for row, column in zip(*(DOT_BITS & bits).nonzero()):
            left, top = x + 1 + round(column * WIDTH / 2), y + 1 + round(row * HEIGHT / 4)
            draw.rectangle((left, top, left + 1, top + 1), ink)
    else:
        draw.text((x, y), letter, ink, FONTS[bool(style.bold)])


async def capture(run: str, out: str, columns: str = "120", rows: str = "30", *keys: str) -> None:
    app = Console(Client().endpoint, run or None, "you")
    async with app.run_test(size=(int(columns), int(rows)), notifications=True) as pilot:
        for key in ("1.", *keys, "0.5"):
            await (asyncio.sleep(float(key)) if "." in key else pilot.press(key))
        strips = app.screen._compositor.render_strips()
    picture = Image.new("RGB", (int(columns) * WIDTH, int(rows) * HEIGHT))
    draw = ImageDraw.Draw(picture)
    for row, strip in enumerate(strips):
        for column, (letter, style) in enumerate(
            (letter, part.style) for part in strip for letter in part.text
        ):
            draw_cell(draw, column * WIDTH, row * HEIGHT, letter, style or Style())
    picture.quantize(128).save(out, optimize=True)


if __name__ == "__main__":
    asyncio.run(capture(*sys.argv[1:]))
