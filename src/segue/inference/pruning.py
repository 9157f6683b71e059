"""Removal of unused output heads from a LiteRT model, which otherwise computes every output.

The model is a FlatBuffer, and its operator and output vectors are truncated in place. That takes a
few milliseconds and moves no weights. Repacking with LiteRT's generated schema takes 20-60 ms.
"""

from collections.abc import Sequence

from flatbuffers import encode, packer  # type: ignore[import-untyped]
from flatbuffers.number_types import Int32Flags, UOffsetTFlags  # type: ignore[import-untyped]
from flatbuffers.table import Table  # type: ignore[import-untyped]

from segue.core.arrays import Array

# The vtable slots of these fields in the TFLite schema.
_MODEL_SUBGRAPHS = 8
_SUBGRAPH_OUTPUTS, _SUBGRAPH_OPERATORS = 8, 10
_OPERATOR_INPUTS, _OPERATOR_OUTPUTS = 6, 8
_OFFSET_BYTES = UOffsetTFlags.bytewidth


def prune_model_outputs(model: bytes, output_indices: Sequence[int]) -> bytes:
    """Return `model` with only `output_indices`, in that order, and the operators they need."""
    buffer = bytearray(model)
    root = Table(buffer, encode.Get(packer.uoffset, buffer, 0))
    graph = _get_tables(root, _MODEL_SUBGRAPHS)[0]
    output_tensors = _get_vector(graph, _SUBGRAPH_OUTPUTS)[list(output_indices)].tolist()

    required_tensors = set(output_tensors)
    operator_positions: list[int] = []
    for operator in reversed(_get_tables(graph, _SUBGRAPH_OPERATORS)):
        if required_tensors.intersection(_get_vector(operator, _OPERATOR_OUTPUTS).tolist()):
            required_tensors.update(_get_vector(operator, _OPERATOR_INPUTS).tolist())
            operator_positions.insert(0, operator.Pos)

    # A vector of tables stores each table's offset from the element itself.
    elements = zip(operator_positions, _get_positions(graph, _SUBGRAPH_OPERATORS), strict=False)
    _overwrite_vector(graph, _SUBGRAPH_OPERATORS, [table - element for table, element in elements])
    _overwrite_vector(graph, _SUBGRAPH_OUTPUTS, output_tensors)
    return bytes(buffer)


def _get_vector(table: Table, slot: int) -> Array:
    """Return a writable int32 view of a vector field."""
    return table.GetVectorAsNumpy(Int32Flags, table.Offset(slot))


def _get_positions(table: Table, slot: int) -> range:
    """Return the byte position of each element of a vector field."""
    start, length = table.Vector(table.Offset(slot)), table.VectorLen(table.Offset(slot))
    return range(start, start + _OFFSET_BYTES * length, _OFFSET_BYTES)


def _get_tables(table: Table, slot: int) -> list[Table]:
    return [Table(table.Bytes, table.Indirect(element)) for element in _get_positions(table, slot)]


def _overwrite_vector(table: Table, slot: int, values: list[int]) -> None:
    """Replace a vector with one that is no longer. Its length precedes its first element."""
    _get_vector(table, slot)[: len(values)] = values
    length_position = _get_positions(table, slot).start - _OFFSET_BYTES
    encode.Write(packer.uoffset, table.Bytes, length_position, len(values))
