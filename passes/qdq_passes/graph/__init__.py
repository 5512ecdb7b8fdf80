"""Passes that reshape the graph ahead of the lowering."""
