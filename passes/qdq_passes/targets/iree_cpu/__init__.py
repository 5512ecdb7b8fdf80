"""IREE on the CPU."""

from qdq_passes.grouping.chains import FunctionTable
from qdq_passes.lowering.tables import SmallTable
from qdq_passes.rewriting import Target
from qdq_passes.targets import contraction_forms
from qdq_passes.targets.iree_cpu import contractions, movement, sub_byte
from qdq_passes.targets.names import IREE_CPU

TARGET = Target(
    IREE_CPU,
    grouping_rules=(FunctionTable(most_bits=SmallTable.most_bits),),
    patterns=(
        SmallTable(),
        contraction_forms.PatchesAndDot(),
        contraction_forms.CenteredHalves(),
        contraction_forms.ShiftedMultiplyAdds(),
        contraction_forms.MultiplyAndReduce(),
    ),
    workarounds=(
        contractions.IsolateBatchedDot(),
        contractions.IsolateRowDot(),
        contractions.IsolateRowSum(),
        contractions.IsolateDepthwiseConvolution(),
        contractions.IsolateUnsignedOperands(),
        contractions.IsolatePaddedConvolution(),
        sub_byte.ConstantInBytes(),
        sub_byte.MoveAndChooseInBytes(),
        sub_byte.WrapInBytes(),
        movement.ReverseAsSigned(),
        movement.ExplicitIndexVector(),
        movement.IsolateSharedReshape(),
        movement.MaskInBytes(),
    ),
)
