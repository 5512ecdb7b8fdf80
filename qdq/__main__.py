"""`python -m qdq` is the `qdq` command."""

import sys

from qdq.commands.main import main

if __name__ == "__main__":
    sys.exit(main())
