"""Checks that includes point one way: cmd -> plugins -> lib, and down the layers of lib."""

import re
from pathlib import Path
from typing import Iterator

# From the bottom up. A folder may include itself and those of lower layers.
LAYERS = [
    {"base"},
    {"record", "sample", "web"},
    {"expr"},
    {"policy"},
    {"ledger"},
    {"tune", "window"},
    {"learner"},
    {"engine"},
    {"history"},
]
HEIGHT = {folder: height for height, layer in enumerate(LAYERS) for folder in layer}
INCLUDE = re.compile(r'\s*#\s*include\s+"([^"]+)"')


def fault(path: Path, header: str) -> str | None:
    """Why `path` may not include `header`, if it may not."""
    top, folder = path.parts[:2]
    target = Path(header).parts[0]
    if target == "..":
        return "name a header from the top of lib/ or plugins/"
    if (path.parent / header).exists() or target == folder:
        return None
    in_lib = (Path("lib") / header).exists()
    if top == "plugins":
        return None if in_lib else "a plugin includes only itself and lib/"
    if not in_lib:
        return "lib/ includes only lib/"
    if folder not in HEIGHT or target not in HEIGHT:
        return "give each folder of lib/ a layer in tests/lint/layers.py"
    return None if HEIGHT[target] < HEIGHT[folder] else f"{target} is not below {folder}"


def faults(path: Path) -> Iterator[str]:
    if path.parts[0] not in ("lib", "plugins"):
        return
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if (match := INCLUDE.match(line)) and (why := fault(path, match[1])):
            yield f"{path}:{number}: includes {match[1]}, but {why}"
