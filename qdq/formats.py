"""From the bytes of a file, as people have them, to the text of a program."""

from __future__ import annotations

import codecs


def decode(data: bytes, name: str) -> str:
    text = str(memoryview(data)[3:] if data.startswith(codecs.BOM_UTF8) else data, "utf-8", "surrogateescape")
    return text.replace("\r\n", "\n") if "\r" in text else text
