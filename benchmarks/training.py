"""Time to the first gate with the default preset, and how the daemon answers under that load."""

import time

import numpy as np
import psutil

from acres_rl.protocol import Client

from bench import options, scratch_daemon

IDLE_S = 10.0


def seconds_of(call, *arguments) -> float:
    began = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - began


def first_gate(client: Client, run: str, farm: str | None, seed: int) -> None:
    began = time.perf_counter()
    client.start(run, farm=farm, set={"seed": seed})
    client.wait(run, env_steps=1)
    first_update_s = time.perf_counter() - began
    status = client.wait(run, stage=1)
    print(
        f"seed {seed}: first update after {first_update_s:.1f} s; gate passed after "
        f"{time.perf_counter() - began:.1f} s and {status.stages[1].began_at:,} steps"
    )


def responsiveness(client: Client, run: str) -> None:
    answers = []
    for _ in range(3000):
        answers.append(seconds_of(client.status, run))
        time.sleep(0.005)
    median, p99, worst = 1000 * np.quantile(answers, [0.5, 0.99, 1])
    print(f"status under load: median {median:.2f} ms, p99 {p99:.2f} ms, worst {worst:.1f} ms")
    pauses = []
    for _ in range(20):
        client.resume(run)
        time.sleep(0.37)
        pauses.append(seconds_of(client.pause, run))
    print(f"pause, with its checkpoint: worst of {len(pauses)} {1000 * max(pauses):.0f} ms")

    status = client.status(run)
    processes = [psutil.Process(status.pid), psutil.Process(client.hello().pid)]
    before = sum(sum(process.cpu_times()[:2]) for process in processes)
    time.sleep(IDLE_S)
    used = sum(sum(process.cpu_times()[:2]) for process in processes) - before
    print(
        f"paused, with the daemon: {used / IDLE_S:.2%} of a core; trainer {status.memory_bytes / 1e9:.2f} GB"
    )


def main() -> None:
    farm = options(__doc__).parse_args().farm
    with scratch_daemon() as client:
        for seed in (1, 2, 3):
            first_gate(client, f"seed{seed}", farm, seed)
            client.stop(f"seed{seed}")
        client.resume("seed3")
        responsiveness(client, "seed3")


if __name__ == "__main__":
    main()
