"""How large a program may be. Each limit is far above real models, and past it the refusal is quick."""

MAX_NESTING = 64
"""Levels of regions, types and attributes inside one another. Code may recurse over these, never over ops."""

MAX_RANK = 32
"""Dimensions of a tensor. NumPy broadcasts no more."""

MAX_CONSTANT_ELEMENTS = 2**56
"""Elements of a constant. A splat holds one of them whatever its shape, but NumPy must be able to address them all."""

MAX_ALIAS_CHARACTERS = 2**25
MAX_ALIAS_GROWTH = 16
"""Spelled out, a file's aliases may take so many characters, plus so many times the file's length."""

MAX_ELEMENTS = 2**30
"""Elements of a tensor that the interpreter makes, a splat included."""

MAX_EXPANDED_SPLAT = 2**20
"""Elements of a splat that becomes one of xDSL's attributes, which hold each element. A larger one stays ours."""

MAX_LOCATION_NODES = 64
"""Parts of a location that cross to or from xDSL, whose locations have no aliases. The rest become `unknown`."""

MAX_SETTINGS_BYTES = 1 << 24
"""Of a recipe or a chip description."""

MAX_SETTINGS_NESTING = 8
"""Brackets inside one another in such a file, and parts of one dotted key. A right one needs two."""

MAX_SETTINGS_WORD = 1000
"""Characters of a number, or of a key without quotes, in such a file."""
