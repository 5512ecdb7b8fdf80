"""XLA on the CPU."""

from qdq_passes.grouping.chains import FunctionTable
from qdq_passes.lowering.tables import SmallTable
from qdq_passes.rewriting import Target
from qdq_passes.targets import block_forms, contraction_forms
from qdq_passes.targets.names import XLA_CPU
from qdq_passes.targets.pooling import PoolBySlices

_BYTE_PRODUCTS = (
    contraction_forms.PatchesAndDot(),
    contraction_forms.OneBatchDimension(),
    contraction_forms.SumsByVector(),
)

TARGET = Target(
    XLA_CPU,
    grouping_rules=(FunctionTable(most_bits=SmallTable.most_bits),),
    patterns=(
        SmallTable(),
        PoolBySlices(),
        block_forms.FloatBlockProduct(),
        *_BYTE_PRODUCTS,
        contraction_forms.ProductOfBytes(*_BYTE_PRODUCTS),
        contraction_forms.ShiftedMultiplyAdds(),
        contraction_forms.MultiplyAndReduceUnlessConstant(),
    ),
)
