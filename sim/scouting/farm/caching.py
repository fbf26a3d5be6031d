"""Keeping what takes seconds to work out in the user's cache."""

import contextlib
import hashlib
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from acres_rl.protocol import places
from acres_rl.protocol.files import replacing
from acres_rl.sim.kernels import source_digest

Made = TypeVar("Made")


def digest_of(*contents: bytes) -> str:
    """Changes with the code that builds farms, too."""
    digest = hashlib.sha256(source_digest(Path(__file__).parent).encode())
    for content in contents:
        digest.update(content)
    return digest.hexdigest()[:32]


def cached(
    name: str,
    make: Callable[[], Made],
    to_arrays: Callable[[Made], dict[str, Any]],
    read: Callable[[Any], Made],
) -> Made:
    """A cache that is damaged, or cannot be written, costs only time."""
    path = places.cache_folder() / f"{name}.npz"
    with (
        contextlib.suppress(OSError, EOFError, ValueError, zipfile.BadZipFile, zlib.error),
        np.load(path) as arrays,
    ):
        return read(arrays)
    made = make()
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as partial, partial.open("wb") as file:
            np.savez_compressed(file, **to_arrays(made))
    return made
