"""The programs that fuzzing starts from."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
LIT_TESTS = ROOT / "tests" / "lit"


def chunks_in(*paths: Path) -> list[str]:
    """The programs in `.mlir` files, or in folders of them, split at `// -----`."""
    files = [file for path in paths for file in (sorted(path.rglob("*.mlir")) if path.is_dir() else [path])]
    return [chunk for file in files for chunk in re.split(r"(?m)^// -----.*\n?", file.read_text(errors="replace"))]


def seeds_in(*paths: Path, longest: int = 3000) -> list[str]:
    """The short programs, without their comments. Upstream cannot judge fused ops, so those have none."""
    programs = (re.sub(r"(?m)^\s*//.*\n", "", chunk).strip() for chunk in chunks_in(*paths))
    return list(
        dict.fromkeys(program for program in programs if 0 < len(program) <= longest and '"qdq.' not in program)
    )
