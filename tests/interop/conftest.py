import os
from pathlib import Path

import pytest

MODULES = Path(__file__).parent / "node_modules"


@pytest.fixture(scope="session")
def program():
    """The command that runs one of the installed programs, after any options for Node."""
    node = MODULES / "node" / "bin" / "node"
    if not node.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Run tests/interop/install first.")
    return lambda name, *options: [node, *options, MODULES / ".bin" / name]
