"""What a layer is. This package only reads; the quantizer, grouping and the report act on what it finds."""
