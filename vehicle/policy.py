"""An exported policy, and the file that holds it. Loading one runs no code."""

import io
import os
import zipfile
import zlib
from collections.abc import Collection, Mapping, Sequence
from typing import IO, Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from acres_rl.protocol.errors import AcresError, bad_input
from acres_rl.protocol.settings.training import Config
from acres_rl.sim.arrays import Floats
from acres_rl.sim.residual import ActionLaw
from acres_rl.sim.scouting.farm.farm import Farm
from acres_rl.sim.scouting.farm.missions import Mission, mission_to
from acres_rl.sim.scouting.spec import spec_for
from acres_rl.sim.slalom.spec import SPEC as SLALOM
from acres_rl.sim.table import Table, TableDriver
from acres_rl.vehicle.network import NumpyActor, Weights

FORMAT = 1
TOLERANCE = 1e-5
WEIGHTS, FARM = "policy/", "farm/"
DAMAGE = (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile, zlib.error)


class Version(msgspec.Struct, kw_only=True):
    format: int = FORMAT


class Header(Version):
    run: str
    update: int
    config: Config


class Sample(NamedTuple):
    """Recorded states, and the actions that the trained policy gave."""

    observation: Floats
    action: Floats


class NumpyPolicy:
    """Maps observations (n, size) to mean actions (n, 2) in [-1, 1], with any residual law applied."""

    def __init__(self, header: Header, weights: Weights, farm: Farm | None) -> None:
        self.run, self.update, self.config = header.run, header.update, header.config
        self._header, self._weights, self._farm, config = header, weights, farm, header.config
        self.spec = spec_for(config, farm.ground) if farm else SLALOM
        self._law = ActionLaw()
        if config.learner == "ppo":
            self._law = ActionLaw.of_trained(self.spec, config.residual, weights)
        self._actor = (
            TableDriver(self.spec, Table(**weights), config.dagger.policy == "local")
            if config.learner == "dagger" and config.dagger.policy != "network"
            else NumpyActor(weights, self.spec, farm.ground if farm else None)
        )

    @classmethod
    def load(cls, file: str | os.PathLike[str] | IO[bytes]) -> "NumpyPolicy":
        """Also replays the states in the file, to see that this computer gives the trained actions."""
        try:
            with np.load(file) as stored:
                arrays = dict(stored)
            if msgspec.json.decode(arrays["header"].tobytes(), type=Version).format > FORMAT:
                raise bad_input(f"{file} is from a newer ACRES. Upgrade to open it.")
            header, farm = msgspec.json.decode(arrays["header"].tobytes(), type=Header), _under(FARM, arrays)
            policy = cls(header, _under(WEIGHTS, arrays), Farm.from_arrays(farm) if farm else None)
            error = policy.error_on(Sample(arrays["observation"], arrays["action"]))
        except OSError as fault:
            raise bad_input(f"Cannot read {file}: {fault.strerror or fault}.") from None
        except DAMAGE:
            raise bad_input(f"{file} is damaged, or is not what `acres export` writes.") from None
        if not error <= TOLERANCE:
            raise AcresError("failed", f"On this computer, the actions of {file} are off by {error:.2g}.")
        return policy

    def __call__(self, observation: ArrayLike) -> Floats:
        rows = np.ascontiguousarray(observation, np.float32)
        if rows.ndim != 2 or rows.shape[1] != self.spec.observation_size:
            raise bad_input(
                f"Expected observations of shape (n, {self.spec.observation_size}), not {rows.shape}."
            )
        return self._law.command(rows, self._actor.act(rows))

    @property
    def farm(self) -> Farm:
        if self._farm is None:
            raise bad_input(f"{self.run} drives the {self.config.task}, which has no farm and no missions.")
        return self._farm

    def mission(self, fields: Sequence[str] | str, accept_links: Collection[int] = ()) -> Mission:
        """Plans the cheapest way from H round some fields and back."""
        return mission_to(self.farm, [fields] if isinstance(fields, str) else fields, accept_links)

    def error_on(self, sample: Sample) -> float:
        """Gives the largest difference from the sample's actions. Either of two tied proposals is right."""
        errors = np.abs(self(sample.observation) - sample.action).max(axis=1)
        if isinstance(self._actor, NumpyActor) and len(wrong := np.flatnonzero(errors > TOLERANCE)):
            errors[wrong[self._actor.is_undecided(sample.observation[wrong])]] = 0
        return float(errors.max())

    def to_bytes(self, sample: Sample) -> bytes:
        arrays: dict[str, Any] = {"header": np.frombuffer(msgspec.json.encode(self._header), np.uint8)}
        for prefix, part in ((WEIGHTS, self._weights), (FARM, self._farm.to_arrays() if self._farm else {})):
            arrays |= {prefix + name: values for name, values in part.items()}
        stream = io.BytesIO()
        np.savez_compressed(stream, **arrays, observation=sample.observation, action=sample.action)
        return stream.getvalue()


def _under(prefix: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(prefix): values for name, values in arrays.items() if name.startswith(prefix)}
