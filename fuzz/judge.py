"""Upstream's verdict on programs. It aborts on some, so it runs in a process of its own."""

import json
import resource
import select
import subprocess
import sys
from typing import NamedTuple

from fuzz.seeds import ROOT

_PATIENCE_SECONDS = 60
_MOST_BYTES = 2 << 30


class Verdict(NamedTuple):
    is_valid: bool
    message: str = ""


class Judge:
    def __init__(self) -> None:
        self._child = None

    def __enter__(self) -> "Judge":
        return self

    def __exit__(self, *_: object) -> None:
        if self._child is not None:
            with self._child:
                self._child.kill()
            self._child = None

    def __call__(self, text: str) -> Verdict | None:
        """`None` if upstream crashes or hangs."""
        if self._child is None:
            streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            self._child = subprocess.Popen([sys.executable, "-m", __name__], cwd=ROOT, text=True, **streams)
            if not self._child.stdout.readline():
                raise RuntimeError("upstream's verifier did not start; it needs jaxlib")
        print(json.dumps(text), file=self._child.stdin, flush=True)
        is_ready, _, _ = select.select([self._child.stdout], [], [], _PATIENCE_SECONDS)
        reply = self._child.stdout.readline() if is_ready else None
        if reply:
            return Verdict(*json.loads(reply))
        self.__exit__()
        return None


def limit_memory() -> None:
    """A mutant can ask for terabytes."""
    resource.setrlimit(resource.RLIMIT_DATA, (_MOST_BYTES, _MOST_BYTES))


def _serve() -> None:
    from tests.support import upstream

    limit_memory()
    upstream.CONTEXT.allow_unregistered_dialects = True  # as qdq does
    print("ready", flush=True)
    for line in sys.stdin:
        try:
            upstream.parse(json.loads(line))
            verdict = Verdict(True)
        except (upstream.ir.MLIRError, UnicodeDecodeError) as error:  # its message may quote half a character
            verdict = Verdict(False, str(error)[:2000])
        print(json.dumps(verdict), flush=True)


if __name__ == "__main__":
    _serve()
