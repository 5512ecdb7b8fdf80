"""Models as their frameworks hold them."""
