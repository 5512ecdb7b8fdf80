"""The names of the targets. The commands read them at start-up, so this module imports no target."""

from qdq_dialect.core import plugins

PORTABLE = "portable"
XLA_CPU = "xla-cpu"
XLA_NATIVE = "xla-native"
IREE_CPU = "iree-cpu"

TARGET_NAMES = (PORTABLE, XLA_CPU, XLA_NATIVE, IREE_CPU)
"""The built-in ones."""


def target_names() -> list[str]:
    """Ours, and then those of plugins."""
    return list(dict.fromkeys([*TARGET_NAMES, *plugins.names(plugins.TARGETS)]))
