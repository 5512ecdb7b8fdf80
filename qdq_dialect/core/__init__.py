"""What everything else is built on: the bases of ops and attributes, scalar types, locations and errors."""
