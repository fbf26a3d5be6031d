"""Products of small float32 matrices. BLAS would repack them, and leave what follows to a second pass."""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from acres_rl.sim.arrays import Floats
from acres_rl.sim.kernels import called_kernel, kernel

# A tile's sums fill three quarters of the registers. Its shape does not change the result.
TILE_ROWS, LANES = 6, 16
WIDEST_TILE = 4 * LANES if binding.get_host_cpu_features().get("avx512f") else LANES
FLOAT, VECTOR = ir.FloatType(), ir.VectorType(ir.FloatType(), LANES)
# What becomes of a product. `WHERE_ACTIVE` keeps it only where the result was positive before.
STORED, RECTIFIED, ADDED, WHERE_ACTIVE = range(4)


@kernel
def padded(width: int) -> int:
    return -(-width // LANES) * LANES


@called_kernel
def multiply(result: Floats, left: Floats, right: Floats, shape: tuple[int, int, int], fate: int) -> None:
    """Takes the corners of the matrices that `shape` names: rows, depth and columns.

    `result` and `right` are contiguous by rows, and all of their `padded` columns take part.
    """
    rows, depth, columns = shape
    column, end = 0, padded(columns)
    while column < end:
        width = LANES if end - column < 2 * LANES else 2 * LANES if end - column < 4 * LANES else 4 * LANES
        width = min(width, WIDEST_TILE)
        for row in range(0, rows, TILE_ROWS):
            if width == 4 * LANES:
                _tile(4, result, left, right, (row, rows, depth, column, fate))
            elif width == 2 * LANES:
                _tile(2, result, left, right, (row, rows, depth, column, fate))
            else:
                _tile(1, result, left, right, (row, rows, depth, column, fate))
        column += width


def _tile_typing(_: Any, vectors: Any, result: Any, left: Any, right: Any, numbers: Any) -> Any:
    is_fit = (
        isinstance(vectors, types.IntegerLiteral)
        and result.layout == right.layout == "C"
        and result.dtype == left.dtype == right.dtype == types.float32
    )
    signature = types.void(vectors, result, left, right, types.UniTuple(types.intp, 5))
    return (signature, _tile_code) if is_fit else None


def _tile_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    """numba has no vector types, and does not keep a tile's sums in registers by itself."""
    first_row, end_row, depth, first_column, fate = cgutils.unpack_tuple(builder, arguments[4])

    def place(matrix: int, row: Any, column: Any, kind: Any = VECTOR) -> Any:
        array_type = signature.args[matrix]
        array = context.make_array(array_type)(context, builder, arguments[matrix])
        pointer = cgutils.get_item_pointer(context, builder, array_type, array, [row, column])
        return builder.bitcast(pointer, kind.as_pointer())

    # Rows past the end repeat the last one.
    last = builder.sub(end_row, depth.type(1))
    rows = [builder.add(first_row, depth.type(offset)) for offset in range(TILE_ROWS)]
    rows = [builder.select(builder.icmp_signed("<", row, last), row, last) for row in rows]
    vectors = range(signature.args[0].literal_value)
    columns = [builder.add(first_column, depth.type(LANES * vector)) for vector in vectors]
    sums = [[cgutils.alloca_once_value(builder, VECTOR(None)) for _ in columns] for _ in rows]
    with cgutils.for_range(builder, depth) as loop:
        across = [builder.load(place(3, loop.index, column), align=4) for column in columns]
        for row, totals in zip(rows, sums):
            factor = _in_each_lane(builder, builder.load(place(2, row, loop.index, FLOAT)))
            for vector, total in zip(across, totals):
                term = builder.fmul(factor, vector, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
    for code in range(4):
        with builder.if_then(builder.icmp_signed("==", fate, depth.type(code))):
            for index, (row, totals) in enumerate(zip(rows, sums)):
                with builder.if_then(
                    builder.icmp_signed("<", builder.add(first_row, depth.type(index)), end_row)
                ):
                    for column, total in zip(columns, totals):
                        _finish(builder, code, builder.load(total), place(1, row, column))


def _in_each_lane(builder: Any, number: Any) -> Any:
    first = builder.insert_element(VECTOR(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _finish(builder: Any, fate: int, total: Any, place: Any) -> None:
    zero, before = VECTOR(None), builder.load(place, align=4)
    if fate == ADDED:
        total = builder.fadd(before, total)
    elif fate != STORED:
        gate = total if fate == RECTIFIED else before
        total = builder.select(builder.fcmp_ordered("<=", gate, zero), zero, total)
    builder.store(total, place, align=4)


_tile: Any = intrinsic(prefer_literal=True)(_tile_typing)
