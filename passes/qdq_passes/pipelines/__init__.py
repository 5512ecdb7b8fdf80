"""The passes that take a target, the registry of all passes, and the parser of pipelines."""
