"""Facts about values."""
