"""The numerical methods of the quantizer, one a module."""
