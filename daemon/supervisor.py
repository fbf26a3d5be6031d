"""What each request does. Answers come from memory, so a busy trainer never delays one."""

import asyncio
import os
from importlib.metadata import version
from pathlib import Path
from typing import assert_never

import msgspec
from msgspec.structs import asdict

from acres_rl.daemon.events import EventLog
from acres_rl.daemon.messages import Answer, Applied
from acres_rl.daemon.planning import check_live, plan_start
from acres_rl.daemon.run_folder import RunFolder
from acres_rl.daemon.supervised_drive import SupervisedDrive
from acres_rl.daemon.supervised_run import SupervisedRun
from acres_rl.protocol import requests, wording
from acres_rl.protocol.errors import AcresError
from acres_rl.protocol.settings.catalogue import settings_in_use
from acres_rl.protocol.settings.loading import presets
from acres_rl.protocol.status import Changed, Hello, RunList, SettingValue, SettingValues, Status

STOP_DEADLINE_S = 60.0


class Supervisor:
    def __init__(self, runs: Path) -> None:
        self._folder = runs
        self._runs: dict[str, SupervisedRun] = {}
        self._drives: dict[str, SupervisedDrive] = {}
        self._events = EventLog()
        self._closing = False
        self._hello = Hello(version("acres-rl"), requests.PROTOCOL_VERSION, os.getpid(), str(runs), presets())
        self._statuses()

    async def answer(self, request: requests.Request, peer: int | None) -> object:
        """`peer` is the id of the process that asks, where that is known."""
        if isinstance(request, requests.Steering):
            return await self._leased(request.lease).steer(request, peer)
        match request:
            case requests.Greet():
                return self._hello
            case requests.ListRuns():
                return self._statuses()
            case requests.GetStatus():
                return self._run(request.run).status
            case requests.GetMetrics():
                return await self._run(request.run).metrics.query(request)
            case requests.GetEvents():
                run = None if request.run is None else self._run(request.run).folder.name
                return await self._events.since(request.since, request.wait_s, run)
            case requests.Start():
                return await self._start(request)
            case requests.Pause() | requests.Checkpoint():
                await self._order(request)
                return self._run(request.run).status
            case requests.SetLive() | requests.EnterStage():
                return await self._change(request)
            case requests.GetSettings():
                settings = settings_in_use(self._run(request.run).folder.read_config())
                return SettingValues(
                    [SettingValue(one.key, one.value, one.meaning, one.changes == "live") for one in settings]
                )
            case requests.GetFailures():
                return await self._drive(request.run).failures(request.warm_up)
            case requests.TakeOver():
                self._refuse_if_closing()
                return await self._drive(request.run).take_over(request, peer)
            case requests.Release():
                return await self._leased(request.lease).release()
            case requests.ManageLabels():
                return await self._drive(request.run).manage_labels(request)
            case requests.Assess():
                return await self._drive(request.run).assess(request)
            case requests.Resume():
                return await self._resume(request.run)
            case requests.Stop():
                return await self._stop(self._run(request.run), request.now)
            case requests.Shutdown():
                return await self.stop_all()
            case _:
                assert_never(request)

    async def stop_all(self, now: bool = False) -> RunList:
        self._closing = True
        await asyncio.gather(*(drive.close() for drive in self._drives.values()))
        await asyncio.gather(*(self._stop(run, now) for run in self._runs.values()))
        return self._statuses()

    def _statuses(self) -> RunList:
        """Also notices folders that a user has copied in or deleted."""
        present = {folder.name for folder in RunFolder.all_in(self._folder)}
        for name in [name for name, run in self._runs.items() if name not in present and not run.active]:
            self._forget(name)
        return RunList([self._run(name).status for name in sorted(present)])

    def _run(self, name: str) -> SupervisedRun:
        run = self._runs.get(name)
        if run and run.status.pid:
            return run
        return self._supervised(RunFolder.existing(self._folder, name))

    def _supervised(self, folder: RunFolder) -> SupervisedRun:
        if folder.name not in self._runs:
            self._runs[folder.name] = SupervisedRun(folder, self._events)
        return self._runs[folder.name]

    def _drive(self, name: str) -> SupervisedDrive:
        run = self._run(name)
        if name not in self._drives:
            self._drives[name] = SupervisedDrive(run)
        return self._drives[name]

    def _leased(self, lease: str) -> SupervisedDrive:
        for drive in self._drives.values():
            if drive.lease and drive.lease.id == lease:
                return drive
        raise AcresError(
            "no_such_lease", "This takeover has ended, and its labels are kept. Take the wheel again."
        )

    def _refuse_if_closing(self) -> None:
        if self._closing:
            raise AcresError("wrong_state", "The daemon is shutting down. Try again in a moment.")

    def _forget(self, name: str) -> None:
        if drive := self._drives.pop(name, None):
            drive.abandon()
        self._runs.pop(name, None)
        self._events.forget(name)

    async def _start(self, request: requests.Start) -> Status:
        folder = RunFolder(self._folder, request.run)
        if folder.name in self._runs:
            await self._runs[folder.name].settle()
        self._refuse_if_closing()
        if (run := self._runs.get(folder.name)) and run.active:
            state = run.status.state if run.status.pid else "starting"
            verb = "resume" if state == "paused" else "stop"
            raise AcresError(
                "already_owned",
                f"{folder.name} is already {state}. Use `acres-console attach {folder.name}`, "
                f"or `acres ctl {folder.name} {verb}`.",
            )
        plan = plan_start(request, folder)
        if plan.is_new:
            self._forget(folder.name)
        run = self._supervised(folder)
        await run.start(plan)
        return run.status

    async def _resume(self, name: str) -> Status:
        if self._run(name).status.state in ("stopped", "failed") and not self._run(name).active:
            await self._start(requests.Start(name))
        await self._order(requests.Resume(name))
        return self._run(name).status

    async def _change(self, request: requests.SetLive | requests.EnterStage) -> Changed:
        run = self._run(request.run)
        if isinstance(request, requests.SetLive):
            check_live(run.folder.read_config(), request)
        applied = msgspec.convert((await self._order(request)).result, Applied)
        return Changed(**asdict(run.status), changes=applied.changes, applies_at=applied.update)

    async def _order(self, request: requests.Control) -> Answer:
        name, run = request.run, self._run(request.run)
        if answer := await run.order(request):
            return answer
        options = " --max-env-steps N --max-minutes N" if run.status.state == "finished" else ""
        options += " --set KEY=VALUE" if isinstance(request, requests.SetLive) else ""
        raise AcresError(
            "wrong_state",
            f"{name} is not running ({wording.state(run.status)}). "
            f"`acres train {name}{options}` goes on with it.",
        )

    async def _stop(self, run: SupervisedRun, now: bool) -> Status:
        if now:
            await run.kill("killed on request, without a checkpoint")
        try:
            await asyncio.wait_for(run.order(requests.Stop(run.folder.name)), STOP_DEADLINE_S)
        except TimeoutError:
            await run.kill(f"killed, since it did not stop within {STOP_DEADLINE_S:g} s")
        return run.status
