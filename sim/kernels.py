"""Compiling functions with numba, cached by the hash of all the sources that they could call."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from acres_rl.protocol import places

Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def source_digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


# numba itself notices a change only in a kernel's own file, and would run stale callees.
SIM = Path(__file__).parent
CACHE = places.cache_folder() / "kernels" / source_digest(SIM)


def kernel(function: Function) -> Function:
    """Compiles a function that neither makes nor returns arrays.

    It therefore needs no reference counts, which would take half of a simulator's time.
    """
    return _compiled(function, counts_references=False)


def called_kernel(function: Function) -> Function:
    """Is a kernel that is too large to be copied into each of its callers."""
    return _compiled(function, counts_references=False, inline=False)


def allocating_kernel(function: Function) -> Function:
    return _compiled(function, counts_references=True)


def _compiled(function: Function, counts_references: bool, inline: bool = True) -> Function:
    """Releases the GIL. There is no fast-math, so results repeat exactly."""
    compiled = numba.njit(nogil=True, error_model="numpy", forceinline=inline, _nrt=counts_references)(
        function
    )
    folder, users_own = Path(function.__code__.co_filename).parent, numba.config.CACHE_DIR
    kept = CACHE if folder.is_relative_to(SIM) else CACHE / source_digest(folder)
    numba.config.CACHE_DIR = str(kept)
    try:
        kept.mkdir(parents=True, exist_ok=True)
        compiled.enable_caching()
    except (OSError, RuntimeError):
        pass  # Nothing is writable, so each process compiles for itself.
    finally:
        numba.config.CACHE_DIR = users_own
    return cast(Function, compiled)


@kernel
def clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
