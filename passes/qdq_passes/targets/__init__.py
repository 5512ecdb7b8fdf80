"""The built-in targets, each with its own forms and the workarounds for its back end."""
