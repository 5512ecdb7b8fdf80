"""How programs change."""
