import pytest

from support import programs


@pytest.fixture(scope="session")
def tool():
    """`tool("mlir-opt-22")` is that program's path. Without it the test is skipped, or fails in CI."""
    return programs.find
