"""Keeping what takes seconds to work out in the user's cache."""

import contextlib
import hashlib
import io
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from acres_rl.protocol import places
from acres_rl.protocol.files import replace_file
from acres_rl.sim.kernels import source_digest

Made = TypeVar("Made")


class Kept(NamedTuple, Generic[Made]):
    value: Made
    npz: bytes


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
) -> Kept[Made]:
    """A cache that is damaged, or cannot be written, costs only time."""
    path = places.cache_folder() / f"{name}.npz"
    with contextlib.suppress(OSError, EOFError, ValueError, zipfile.BadZipFile, zlib.error):
        content = path.read_bytes()
        return Kept(read(np.load(io.BytesIO(content))), content)
    made, stream = make(), io.BytesIO()
    np.savez_compressed(stream, **to_arrays(made))
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, stream.getvalue())
    return Kept(made, stream.getvalue())
