"""Checking a `start` request against the run folder. Nothing here writes."""

from pathlib import Path

import msgspec

from acres_rl.daemon.run_folder import Origin, RunFolder
from acres_rl.protocol.errors import bad_input
from acres_rl.protocol.requests import Start
from acres_rl.protocol.settings import loading
from acres_rl.protocol.settings.catalogue import settings_of
from acres_rl.protocol.settings.training import Config


class Plan(msgspec.Struct):
    """What a trainer is to do. `changes` describes the settings that a resume alters."""

    config: Config
    origin: Origin
    is_new: bool
    changes: list[str] = []


def plan_start(request: Start, folder: RunFolder) -> Plan:
    changes = loading.parse_assignments(request.set)
    options = {
        "farm.file": request.farm,
        "device": request.device,
        "budget.max_env_steps": request.max_env_steps,
        "budget.max_minutes": request.max_minutes,
    }
    changes |= {key: value for key, value in options.items() if value is not None}
    source = request.config or loading.DEFAULT_PRESET
    for path in (
        changes.get("farm.file"),
        request.init_from,
        None if source in loading.presets() else source,
    ):
        if path and not Path(str(path)).is_absolute():
            cure = f"a preset ({', '.join(loading.presets())}) or " if path == source else ""
            raise bad_input(f"The daemon cannot find {path!r}. Send {cure}an absolute path.")
    if folder.exists():
        return _plan_resume(request, folder, changes)
    if request.init_from and not Path(request.init_from).is_file():
        raise bad_input(f"There is no checkpoint {request.init_from}. Look in a run's checkpoints folder.")
    differences = loading.read_differences(source)
    config = loading.override(loading.configure(differences), changes)
    return Plan(config, Origin(differences, request.init_from), is_new=True)


def _plan_resume(request: Start, folder: RunFolder, changes: dict[str, object]) -> Plan:
    saved, origin = folder.read_config(), folder.read_origin()
    if request.config and loading.read_differences(request.config) != origin.differences:
        raise bad_input(
            f"{folder.name} exists, and was not started from {request.config} as it is now. "
            "Leave --config out and use --set, or choose another name."
        )
    if request.init_from not in (None, origin.init_from):
        raise bad_input(f"{folder.name} exists, and --init-from is for a new run. Choose another name.")
    config = loading.override(saved, changes)
    described = []
    for before, after in zip(settings_of(saved), settings_of(config)):
        if before.value != after.value and before.fixed:
            raise bad_input(
                f"{before.key} is {before.value!r} in {folder.name} and cannot change. "
                "Start a run with another name; --init-from carries a policy over."
            )
        if before.value != after.value:
            described.append(f"{before.key} from {before.value} to {after.value}")
    return Plan(config, origin, is_new=False, changes=described)
