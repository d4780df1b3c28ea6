"""The passes of `mlirlab opt`, and their options.

Each is imported only when it runs, so that plain reading and printing starts quickly.
"""

from __future__ import annotations

import pkgutil
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from mlirlab.ir import Error, Module
from mlirlab.releases import Release

if TYPE_CHECKING:
    from mlirlab.transforms.steps import Transformed


class Pass(NamedTuple):
    function: str
    """Where it is, below `mlirlab`."""
    summary: str
    takes_release: bool = True
    options: Sequence[str] | None = ()
    """None if the function checks them itself."""
    unsupported: Sequence[str] = ()
    """The other options that it has in MLIR."""


PASSES = {
    "one-shot-bufferize": Pass(
        "transforms.bufferize.annotate:one_shot_bufferize",
        'turn tensors into buffers; takes options as in ="bufferize-function-boundaries"',
        options=None,
    ),
    "eliminate-empty-tensors": Pass(
        "transforms.bufferize.empties:eliminate_empty_tensors",
        "compute a tensor in the slice that it is inserted into",
    ),
    "transform-interpreter": Pass(
        "tools.script:apply_script",
        "run the transform script in the file; takes =entry-point=NAME",
        options=["entry-point"],
        unsupported=["debug-bind-trailing-args", "debug-payload-root-tag", "disable-expensive-checks"],
    ),
    "gpu-kernel-outlining": Pass(
        "transforms.outline:outline", "move each gpu.launch into a gpu.func", unsupported=["data-layout-str"]
    ),
    "gpu-launch-sink-index-computations": Pass(
        "transforms.sink:sink", "copy cheap index computations into each gpu.launch", takes_release=False
    ),
    "cse": Pass("transforms.cleanup:cse", "merge ops that compute the same value", takes_release=False),
    "canonicalize": Pass(
        "transforms.cleanup:canonicalize",
        "fold constants and remove dead code",
        takes_release=False,
        unsupported=[
            *("disable-patterns", "enable-patterns", "max-iterations", "max-num-rewrites"),
            *("region-simplify", "test-convergence", "top-down"),
        ],
    ),
}


def make_pass(name: str, text: str, release: Release) -> Callable[[Module], Transformed[Any]]:
    row, options = PASSES[name], parse_options(text)
    for option in (option.replace("_", "-") for option in options):
        if option in row.unsupported:
            raise Error(f"the option '{option}' of --{name} is unsupported in mlirlab")
        if row.options is not None and option not in row.options:
            raise Error(f"--{name} has no option '{option}'")
    if row.takes_release:
        options["release"] = release
    function = pkgutil.resolve_name(f"mlirlab.{row.function}")
    return lambda module: function(module, **options)


def parse_options(text: str) -> dict[str, Any]:
    """`a-flag b-flag=0 c-name=x` as `{"a_flag": True, "b_flag": False, "c_name": "x"}`."""
    options: dict[str, Any] = {}
    for name, value in re.findall(r"""([^\s={}"']+)(?:=["']?([^\s}"']*))?""", text):
        key, truth = name.replace("-", "_"), {"": True, "1": True, "true": True, "0": False, "false": False}
        if name.endswith(("alignment", "seed")) and value.isdecimal():
            options[key] = int(value)
        elif name.endswith(("conversion", "heuristic", "point", "filter", "alignment")):
            options[key] = value
        else:
            options[key] = truth.get(value.lower(), value)
    if "allow_return_allocs" in options:  # its name in MLIR 15 and 16
        options["allow_return_allocs_from_loops"] = options.pop("allow_return_allocs")
    return options


def parse_pipeline(text: str) -> list[tuple[str, str]]:
    """The passes of `builtin.module(func.func(cse), one-shot-bufferize{...})`, each with its options."""
    passes: list[tuple[str, str]] = []
    anchors: list[str] = []
    for match in re.finditer(r"([\w.-]+)\s*(?:(\()|\{([^{}]*)\})?|([^\s,])", text):
        name, opens, options, mark = match.groups()
        where = f"in the pass pipeline, at column {match.start() + 1}:"
        if opens and name in ("builtin.module", "func.func", "any"):
            anchors.append(name)
        elif mark == ")" and anchors:
            anchors.pop()
        elif mark or not anchors:
            raise Error(f"{where} expected a list of passes such as 'builtin.module(cse, canonicalize)'")
        elif opens or name not in PASSES:
            raise Error(f"{where} '{name}' is unsupported in mlirlab, which has {', '.join(PASSES)}")
        elif anchors.count("builtin.module") > 1:
            raise Error(f"{where} passes on nested modules alone are unsupported in mlirlab")
        else:
            passes.append((name, options or ""))
    if anchors:
        raise Error("the pass pipeline has a '(' that is never closed")
    return passes
