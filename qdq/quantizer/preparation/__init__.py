"""Rewrites that bring a float model's layers and weights into plain view."""
