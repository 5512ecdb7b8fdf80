"""Rewrites of the graph that keep its values: inlining, folding, importing, moving quantization, layout."""
