import pytest

from mlirlab.tools.real import MlirOpt
from support import programs


@pytest.fixture(scope="session")
def tool():
    """`tool("mlir-opt-22")` is that program's path. Without it the test is skipped, or fails in CI."""
    return programs.find


@pytest.fixture(scope="session")
def mlir_opt():
    """`mlir_opt(22)` is the library's bridge to that release of real MLIR."""
    return lambda release=22: MlirOpt(programs.find(f"mlir-opt-{release}"), release)
