"""Ops, values and the edits of a graph: `core.ir` together with `builtin.tensor_values`.

The names in `__all__` are public. The others are for qdq's own passes.
"""

from qdq_dialect.builtin.tensor_values import element_of, quantized, shape_of, type_of
from qdq_dialect.core.ir import Attributes as Attributes
from qdq_dialect.core.ir import Op, Value, producer, users, walk
from qdq_dialect.core.ir import block_of as block_of
from qdq_dialect.core.ir import blocks_of as blocks_of
from qdq_dialect.core.ir import captured_by as captured_by
from qdq_dialect.core.ir import clone as clone
from qdq_dialect.core.ir import clone_region as clone_region
from qdq_dialect.core.ir import collector_paused as collector_paused
from qdq_dialect.core.ir import erase as erase
from qdq_dialect.core.ir import insert as insert
from qdq_dialect.core.ir import ops_of as ops_of
from qdq_dialect.core.ir import parent_of as parent_of
from qdq_dialect.core.ir import region_of as region_of
from qdq_dialect.core.ir import replace_uses as replace_uses
from qdq_dialect.core.ir import set_operand as set_operand
from qdq_dialect.core.ir import set_type as set_type
from qdq_dialect.core.ir import terminator as terminator
from qdq_dialect.core.ir import types_of as types_of

__all__ = ["Op", "Value", "element_of", "producer", "quantized", "shape_of", "type_of", "users", "walk"]
