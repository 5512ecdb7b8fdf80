"""How far a search may look. A budget keeps a pass linear in the program; what lies past it is left as it is.

The quantizer and grouping search with the same code, so they run out at the same place.
"""

SHARED_VALUES = 128
"""Values with several users that one layer may look through."""

MOVES_IN_A_LAYER = 8
"""Reshapes and transposes that may stand between the ops of one layer."""

OPS_IN_A_SOFTMAX = 64
"""Ops between the scores and the logits, and between a row's statistic and its use."""

VALUES_IN_A_NORM = 96
"""Values in one normalization."""

TERMS_IN_A_NORM = 16
"""Terms of a product of two polynomials in a normalization."""

PENALTIES_IN_A_SOFTMAX = 8
"""Penalties of different orders of size that the logits of one softmax tell apart."""

TERMS_IN_A_SUM = 64
"""Operands of one fused sum."""

EXACT_OPS = 24
"""Ops in a row through which a float value is followed back to the integers that it is made of."""

ROUNDINGS_IN_A_CHAIN = 4
"""Roundings that a chain may cross in a row without coming back to one input."""

STEPS_IN_A_QUANTIZE = 16
"""Converts, clamps, sums and products in a row that are read as one quantize or dequantize."""

LIFTED_OPS = 128
"""Elementwise ops that are copied above one data movement."""

TABLE_BITS = 16
"""Bits of all the inputs of one lookup table."""

TABLE_ENTRIES = 2**20
"""Entries of one lookup table, over all its channels."""

FOLDED_ELEMENTS = 2**22
"""Elements of a constant that grouping computes for a target without floats."""

VALUES_IN_A_SHAPE = 64
"""Values that are followed to learn which sizes of one shape tensor are static."""

FACTORS_IN_A_SIZE = 64
"""Factors of a product of sizes that is multiplied out."""

CHARACTERS_IN_A_SIZE = 2**14
"""Characters in which one size is spelled for JAX."""

VALUES_ABOVE_A_WEIGHT_USER = 256
"""Values that constant folding searches for an argument, to learn whether a user of a shared weight will fold."""

SUNK_CONVERTS = 4
"""Converts that sink with a dequantize. Each step down builds them again."""

POOLING_TAPS = 2**20
"""Positions in the windows along one dimension that are listed to show that no window holds only padding."""

INLINED_OPS = 500_000
"""Ops that inlining one function may add. A few lines of calls can stand for more than memory holds."""

INLINED_NESTING = 32
"""Regions around a call that is still inlined. A program that nests much deeper could not be read back."""

UNROLLED_STEPS = 256
"""Steps of a scan over stacked weights that the quantizer unrolls."""

PRECOMPUTED_ELEMENTS = 2**26
"""Elements of a constant operand that the quantizer or the importer computes."""

CENTERED_ROW = 2**15
"""Elements in a row of a layer norm whose 16-bit squares add up within i64. A longer one is several layers."""

SLICED_TAPS = 128
"""Taps of a convolution that a target writes as one slice for each."""

POOLING_SLICES = 16
"""Slices, over all dimensions, of a pooling that a target writes without `reduce_window`."""

OPS_ABOVE_A_SMOOTHED_VALUE = 32
"""Ops that smoothing searches for constants that can take in the factors of an activation."""

VALUES_ABOVE_AN_UPDATE = 1024
"""Values behind an update that are searched for the tensor that it goes into. Past them, it is taken to read that."""
