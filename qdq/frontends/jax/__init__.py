"""What needs JAX, which is optional. Import these modules only where they are used."""
