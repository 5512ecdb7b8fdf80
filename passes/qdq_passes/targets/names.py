"""The names of the targets. The commands read them at start-up, so this module imports no target."""

from qdq_dialect.core import plugins

PORTABLE = "portable"
XLA_CPU = "xla-cpu"
XLA_NATIVE = "xla-native"
IREE_CPU = "iree-cpu"
INT32 = "int32"
TOSA = "tosa"

TARGET_NAMES = (PORTABLE, XLA_CPU, XLA_NATIVE, IREE_CPU)
"""The built-in ones that have floats."""
CHIP_NAMES = (INT32, TOSA)
BUILT_IN_NAMES = (*TARGET_NAMES, *CHIP_NAMES)


def is_chip_file(name: str) -> bool:
    return name.lower().endswith(".toml")


def target_names() -> list[str]:
    """Ours, and then those of plugins."""
    return list(dict.fromkeys([*BUILT_IN_NAMES, *plugins.names(plugins.TARGETS)]))
