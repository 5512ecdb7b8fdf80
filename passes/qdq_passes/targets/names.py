"""The names of the built-in targets. The commands read them at start-up, so this module imports nothing."""

PORTABLE = "portable"
XLA_CPU = "xla-cpu"
IREE_CPU = "iree-cpu"

TARGET_NAMES = (PORTABLE, XLA_CPU, IREE_CPU)
