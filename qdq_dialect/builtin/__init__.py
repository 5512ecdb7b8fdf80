"""MLIR's builtin and func dialects: modules, functions, types, attributes and dense data."""
