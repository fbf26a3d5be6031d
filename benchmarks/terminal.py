"""The console's delays, traffic and memory, while training takes the cores."""

import random
import sys
import time
from pathlib import Path

import numpy as np
import psutil

from acres_rl.protocol import Client, places, requests
from acres_rl.protocol.driving import Shown
from acres_rl.protocol.launch import ensure_daemon, wait_until_daemon_ends

from bench import options, scratch_daemon
from screen import LEFT, RIGHT, UP, Terminal

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from relay import Relay

SIZES = ((80, 24), (160, 48))


def key_to_screen(size) -> None:
    with Terminal("a", size) as terminal:
        terminal.read(30, "0 to ")
        delays = []
        for _ in range(10):
            terminal.take_wheel()
            terminal.press("cb" + UP)
            for key, figure in [(LEFT, "+0.04"), (RIGHT, "+0.00"), (RIGHT, "-0.04"), (LEFT, "+0.00")] * 8:
                terminal.read(random.uniform(0.1, 0.3))
                terminal.press(key)
                delays.append(terminal.read(5, figure))
    median, p95, worst = 1000 * np.quantile(delays, [0.5, 0.95, 1])
    print(f"{size}: {len(delays)} keys to screen: median {median:.0f}, p95 {p95:.0f}, worst {worst:.0f} ms")


def traffic(size, truecolor: bool) -> None:
    """The policy drives at full speed, which changes more of the picture than a person would."""
    with Terminal("a", size, truecolor=truecolor) as terminal:
        terminal.read(30, "0 to ")
        rates, used_s = [], 0.0
        for _ in range(3):
            terminal.take_wheel()
            terminal.press("p")
            terminal.read(3)
            terminal.received = terminal.compressed = 0
            used_s -= sum(terminal.process.cpu_times()[:2])
            terminal.read(15)
            rates.append((terminal.received, terminal.compressed))
            used_s += sum(terminal.process.cpu_times()[:2])
    plain, compressed = np.mean(rates, axis=0) / 15e3
    print(
        f"{size}, {'16M' if truecolor else '256'} colours: {plain:.0f} kB/s while driving, "
        f"{compressed:.0f} kB/s compressed, and {used_s / 45:.0%} of a core"
    )


def pace(client: Client) -> None:
    with client.takeover("a", "script") as wheel:
        stepped_at = {}
        while len(stepped_at) < 300 and not wheel.frame.ending:
            stepped_at.setdefault(wheel.drive(None).step, time.perf_counter())
            time.sleep(0.005)
    gaps = np.diff(list(stepped_at.values())[1:])
    low, high = 1000 * np.quantile(gaps, [0.01, 0.99])
    print(f"drive: {1 / gaps.mean():.2f} Hz over {len(gaps)} steps; 98 % of gaps {low:.0f} to {high:.0f} ms")


def freezing(client: Client, delay_s: float) -> None:
    waits = []
    for _ in range(15):
        link = f"ipc://{places.runs_folder()}/relay"
        with (
            Relay(client.endpoint, link, delay_s) as relay,
            Terminal("a", SIZES[0], "--endpoint", link) as terminal,
        ):
            terminal.read(30, "0 to ")
            terminal.take_wheel()
            terminal.press("b")
            terminal.read(random.uniform(2, 3))
            terminal.process.suspend()
            began = time.perf_counter()
            lease = next(request["lease"] for request in relay.requests[::-1] if "lease" in request)
            while not client.call(requests.Drive(lease, 0, 0), Shown).frame.frozen:
                time.sleep(0.01)
            waits.append(time.perf_counter() - began)
            client.call(requests.Release(lease), dict)
    print(f"delays up to {delay_s} s each way: a stopped console freezes it within {max(waits):.2f} s")


def training_lost(client: Client, rounds: int = 30, seconds: float = 3.0) -> None:
    def rate(wait) -> float:
        before = client.status("a")
        wait(seconds)
        after = client.status("a")
        return (after.env_steps - before.env_steps) / (after.training_s - before.training_s)

    for size in SIZES:
        with Terminal("a", size) as terminal:
            terminal.read(3)
            ratios, used_s = [], sum(terminal.process.cpu_times()[:2])
            for _ in range(rounds):
                attached = rate(terminal.read)
                terminal.process.suspend()
                ratios.append(attached / rate(time.sleep))
                terminal.process.resume()
            share = (sum(terminal.process.cpu_times()[:2]) - used_s) / (rounds * seconds)
        error = np.std(ratios, ddof=1) / np.sqrt(rounds)
        print(f"{size}: the overview costs training {1 - np.mean(ratios):.1%} ± {error:.1%} (standard error)")
        print(f"  and uses {share:.1%} of a core")


def memory(minutes: float) -> None:
    with Terminal("a", SIZES[1]) as terminal:
        terminal.read(30, "0 to ")
        sizes, end = [], time.monotonic() + 60 * minutes
        while time.monotonic() < end:
            for keys, seconds in [
                ("m", 1),
                ("\x1b[B" * 5, 1),
                ("f", 1),
                ("l", 1),
                ("t", 1),
                ("p", 8),
                ("o", 1),
                ("o", 6),
            ]:
                terminal.press(keys)
                terminal.read(seconds)
            sizes.append(terminal.process.memory_info().rss / 1e6)
    shown = " ".join(f"{size:.0f}" for size in sizes[:: max(len(sizes) // 10, 1)])
    print(f"memory over {len(sizes)} tours of the screens in {minutes:g} min: {shown} MB")


def first_picture(client: Client, rows: int = 10**6) -> None:
    client.start("long", max_env_steps=30 * 2**16)
    client.wait("long")
    table = places.runs_folder() / "long/metrics.csv"
    header, *lines = table.read_text().splitlines(keepends=True)
    cells = [line.split(",", 2)[2] for line in lines]
    with table.open("w") as out:
        out.write(header)
        out.writelines(
            f"{row},{row * 2**16},{cells[row * len(cells) // (rows + 1)]}" for row in range(1, rows + 1)
        )
    for attempt in range(3):
        client.shutdown()
        wait_until_daemon_ends(places.runs_folder())
        client.close()
        ensure_daemon(places.runs_folder())
        client.resume("a")
        began = time.perf_counter()
        with Terminal("long", SIZES[attempt % 2]) as terminal:
            seconds = terminal.read(30, "0 to ")
            client.metrics("long", ["window/success"])
        memory_mb = psutil.Process(client.hello().pid).memory_info().rss / 1e6
        print(
            f"{rows:,} rows ({table.stat().st_size / 1e6:.0f} MB), new daemon: curves after {seconds:.2f} s, "
            f"with every spike after {time.perf_counter() - began:.1f} s; the daemon has {memory_mb:.0f} MB"
        )


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--minutes", type=float, default=10, help="how long the memory is watched")
    parser.add_argument(
        "--only", nargs="+", help="keys, traffic, pace, freezing, training, picture or memory"
    )
    arguments = parser.parse_args()
    with scratch_daemon() as client:
        client.start("a", farm=arguments.farm, set={"budget.max_env_steps": 0})
        client.wait("a", stage=1)
        trials = {
            "training": lambda: training_lost(client),
            "keys": lambda: [key_to_screen(size) for size in SIZES],
            "traffic": lambda: [traffic(size, truecolor) for size in SIZES for truecolor in (False, True)],
            "pace": lambda: pace(client),
            "freezing": lambda: [freezing(client, delay_s) for delay_s in (0, 0.2, 0.4)],
            "memory": lambda: memory(arguments.minutes),
            "picture": lambda: first_picture(client),
        }
        for name in arguments.only or trials:
            trials[name]()


if __name__ == "__main__":
    main()
