"""Rows with named fields, declared once for numpy, numba and the type checker."""

from typing import Annotated, Any, TypeVar, cast, get_args, get_origin, get_type_hints

import msgspec
import numpy as np

from acres_rl.sim.arrays import Rows

Settings = TypeVar("Settings", bound=msgspec.Struct)


class Record:
    """Declares a row by its annotations. `Annotated[list[T], n]` is n values of T, held in the row."""


def dtype_of(kind: Any) -> np.dtype[Any]:
    if get_origin(kind) is Annotated:
        items, length = get_args(kind)
        return np.dtype((dtype_of(get_args(items)[0]), (length,)))
    if issubclass(kind, Record):
        hints = get_type_hints(kind, include_extras=True)
        return np.dtype([(name, dtype_of(hint)) for name, hint in hints.items()], align=True)
    plain: np.dtype[Any] = np.dtype(kind)
    return plain


def empty_rows(kind: type[Record], count: int) -> Rows:
    return np.zeros(count, dtype_of(kind))


def as_bytes(rows: Rows) -> Rows:
    """Views rows as (rows, bytes), which numpy copies many times faster than nested fields."""
    return rows.view(np.uint8).reshape(len(rows), rows.itemsize)


def for_kernels(settings: Settings) -> Settings:
    """Gives the numbers of a settings struct as a record, which kernels read by the same names."""
    dtype, values = _numbers(settings)
    return cast(Settings, np.array([values], dtype)[0])


def _numbers(settings: msgspec.Struct) -> tuple[np.dtype[Any], tuple[Any, ...]]:
    fields, values = [], list[Any]()
    for name, value in msgspec.structs.asdict(settings).items():
        if isinstance(value, msgspec.Struct):
            dtype, value = _numbers(value)
        elif isinstance(value, int | float):
            dtype = np.dtype(bool if isinstance(value, bool) else float)
        else:
            continue
        fields.append((name, dtype))
        values.append(value)
    return np.dtype(fields, align=True), tuple(values)


def columns_of(rows: Rows) -> dict[str, Rows]:
    """Gives each field as a plain array under its dotted name: views, so writing to them fills the rows."""
    columns: dict[str, Rows] = {}
    for name in rows.dtype.names or ():
        inner = columns_of(rows[name])
        columns |= {f"{name}.{key}": column for key, column in inner.items()} or {name: rows[name]}
    return columns
