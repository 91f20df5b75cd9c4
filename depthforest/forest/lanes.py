"""One step of the tree walk for 16 samples at once, in LLVM's portable vector instructions.

They become gathers where the processor has fast ones, and plain loads elsewhere.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 16

_I32, _I1 = ir.IntType(32), ir.IntType(1)
_VECTOR, _MASK = ir.VectorType(_I32, LANES), ir.VectorType(_I1, LANES)


def _all(value: int) -> ir.Constant:
    return ir.Constant(_VECTOR, [value] * LANES)


def _gather(builder: Any, base: Any, unit_bits: int, indexes: Any, bits: int) -> Any:
    """So many bits from each `base + index * unit`."""
    unit, result = ir.IntType(unit_bits), ir.VectorType(ir.IntType(bits), LANES)
    pointers = builder.gep(builder.bitcast(base, unit.as_pointer()), [indexes], source_etype=unit)
    pointers.type = ir.VectorType(cgutils.voidptr_t, LANES)  # llvmlite takes any index for scalar
    gather = cgutils.get_or_insert_function(
        builder.module,
        ir.FunctionType(result, [pointers.type, _I32, _MASK, result]),
        f"llvm.masked.gather.v{LANES}i{bits}.v{LANES}p0",
    )
    every_lane = ir.Constant(_MASK, [1] * LANES)
    return builder.call(gather, [pointers, _I32(1), every_lane, ir.Constant(result, None)])


@intrinsic
def step(_context: Any, nodes: Any, data: Any, bases: Any, at: Any, start: Any) -> Any:
    """`step(nodes, data, bases, at, start)` moves the samples `start : start + LANES` down.

    `at` is int32: each one's node, or `~leaf` once it has arrived. `bases` is (2, N) int32: where
    its pixel and its row are in `data`. Gives a number that is 0 once all have arrived.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        nodes, data, bases, at = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:4], arguments, strict=False)
        )
        start = arguments[4]

        def lanes_of(array: Any, index: Any) -> Any:
            return builder.bitcast(builder.gep(array.data, [index]), _VECTOR.as_pointer())

        def signed(value: Any, low: int, bits: int) -> Any:
            return builder.ashr(builder.shl(value, _all(32 - low - bits)), _all(32 - bits))

        node = builder.load(lanes_of(at, start), align=4)
        walking = builder.icmp_signed(">=", node, _all(0))
        words = _gather(builder, nodes.data, 64, builder.select(walking, node, _all(0)), 64)
        offsets = builder.trunc(words, _VECTOR)
        link = builder.trunc(builder.lshr(words, ir.Constant(words.type, [32] * LANES)), _VECTOR)

        row_start = builder.add(start, builder.extract_value(bases.shape, 1))
        pixel, row = (builder.load(lanes_of(bases, i), align=4) for i in (start, row_start))
        is_row = builder.icmp_signed("!=", builder.and_(link, _all(256)), _all(0))
        base = builder.select(is_row, row, pixel)
        places = (builder.add(base, signed(offsets, low, 16)) for low in (0, 16))
        first, second = (
            builder.and_(_gather(builder, data.data, 8, place, 32), _all(255)) for place in places
        )
        is_above = builder.icmp_signed(">", builder.sub(first, second), signed(link, 0, 8))
        child = builder.add(builder.ashr(link, _all(9)), builder.zext(is_above, _VECTOR))
        node = builder.select(walking, child, node)
        builder.store(node, lanes_of(at, start), align=4)
        still = builder.bitcast(builder.icmp_signed(">=", node, _all(0)), ir.IntType(LANES))
        return builder.zext(still, ir.IntType(64))

    return types.int64(nodes, data, bases, at, types.int64), generate
