"""The names of the back ends. The commands read them at start-up, so this module imports nothing."""

BACKENDS = ("numpy", "xla", "native", "iree")
CHECKED_BACKENDS = ("numpy", "native")
