"""The options of `--one-shot-bufferize`."""

from __future__ import annotations

from dataclasses import dataclass

from mlirlab.ir import Error

LAYOUTS = ("infer-layout-map", "identity-layout-map", "fully-dynamic-layout-map")


@dataclass(frozen=True)
class Options:
    bufferize_function_boundaries: bool = True
    """Tensor arguments and results become buffers, and an argument's buffer may be overwritten."""
    allow_return_allocs_from_loops: bool = False
    """A loop may yield another buffer than the one that it got."""
    allow_unknown_ops: bool = False
    """An op with no buffer behaviour stays on tensors, and is assumed to read and write them all."""
    copy_before_write: bool = False
    """Skip the analysis, and copy whatever is written."""
    check_parallel_regions: bool = True
    """Privatize an outside tensor that threads write, in a release that has that rule."""
    function_boundary_type_conversion: str = "infer-layout-map"
    """The layout of the buffers in function signatures."""
    unknown_type_conversion: str = "fully-dynamic-layout-map"
    """The layout of the buffers behind the tensors of unknown ops."""

    def __post_init__(self) -> None:
        if self.function_boundary_type_conversion not in LAYOUTS:
            raise Error(f"function-boundary-type-conversion must be one of {', '.join(LAYOUTS)}")
        if self.unknown_type_conversion not in LAYOUTS[1:]:
            raise Error(f"unknown-type-conversion must be one of {', '.join(LAYOUTS[1:])}")
