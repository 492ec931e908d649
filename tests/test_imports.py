"""Imports run one way, from the tools down to the kernels."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = ("kernels", "firmware_bridge", "edge", "training", "tools")


@pytest.mark.parametrize("layer", LAYERS)
def test_a_folder_imports_only_itself_and_those_below(layer):
    sources = [path for path in (ROOT / layer).rglob("*") if path.suffix in (".py", ".pyi", ".pyx", ".pxi", ".pxd")]
    text = "\n".join(path.read_text() for path in sources)
    used = set(re.findall(rf"\bskerry(?:\.| import )({'|'.join(LAYERS)})\b", text))
    assert layer in used
    assert used <= set(LAYERS[: LAYERS.index(layer) + 1])
    assert not re.search(r"^\s*from \.", text, re.MULTILINE), "a relative import would hide from this test"
