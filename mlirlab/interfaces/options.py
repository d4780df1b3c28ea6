"""The options of `--one-shot-bufferize`."""

from dataclasses import dataclass

from mlirlab.ir import Error

LAYOUTS = ("infer-layout-map", "identity-layout-map", "fully-dynamic-layout-map")


HEURISTICS = ("bottom-up", "top-down")
UNSUPPORTED = (
    *("analysis-fuzzer-seed", "dialect-filter", "dump-alias-sets", "must-infer-memory-space"),
    *("no-analysis-func-filter", "use-encoding-for-memory-space", "create-deallocs"),
)
"""Options that real MLIR has, or had."""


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
    analysis_heuristic: str = "bottom-up"
    """The order in which operands are decided. Of two that conflict, the first stays in place."""
    buffer_alignment: int = 64
    """In bytes, for each new buffer; 0 for none."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(getattr(Options, name), bool) and isinstance(value, str):
                raise Error(f"the option '{name.replace('_', '-')}' is a switch, and cannot be '{value}'")
        if self.analysis_heuristic not in HEURISTICS:
            known = " and ".join(HEURISTICS)
            raise Error(f"analysis-heuristic={self.analysis_heuristic} is unsupported; mlirlab has {known}")
        alignment = self.buffer_alignment
        if isinstance(alignment, bool | str) or alignment.bit_count() > 1 or alignment < 0:
            raise Error("buffer-alignment must be a power of two, or 0")
        if self.function_boundary_type_conversion not in LAYOUTS:
            raise Error(f"function-boundary-type-conversion must be one of {', '.join(LAYOUTS)}")
        if self.unknown_type_conversion not in LAYOUTS[1:]:
            raise Error(f"unknown-type-conversion must be one of {', '.join(LAYOUTS[1:])}")
