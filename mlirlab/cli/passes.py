"""The passes of `mlirlab opt`, and their options.

Each is imported only when it runs, so that plain reading and printing starts quickly.
"""

from __future__ import annotations

import pkgutil
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from mlirlab.ir import Builder, Diagnostic, Error, Module, Op, Trait
from mlirlab.releases import Release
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
    needs_module: bool = False


PASSES = {
    "one-shot-bufferize": Pass(
        "transforms.bufferize.annotate:one_shot_bufferize",
        'turn tensors into buffers; takes options as in ="bufferize-function-boundaries"',
        options=None,
        needs_module=True,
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
        needs_module=True,
    ),
    "gpu-kernel-outlining": Pass(
        "transforms.outline:outline",
        "move each gpu.launch into a gpu.func",
        unsupported=["data-layout-str"],
        needs_module=True,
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


RunPass = Callable[[Module, list[Diagnostic]], Module]
"""Gives the new program, and adds its warnings to the list."""


def make_pass(request: Request, release: Release) -> RunPass:
    name = request.name
    row, options = PASSES[name], parse_options(request.options)
    for option in (option.replace("_", "-") for option in options):
        if option in row.unsupported:
            raise Error(f"the option '{option}' of --{name} is unsupported in mlirlab")
        if row.options is not None and option not in row.options:
            raise Error(f"--{name} has no option '{option}'")
    if row.takes_release:
        options["release"] = release
    function = pkgutil.resolve_name(f"mlirlab.{row.function}")

    def run(module: Module, warnings: list[Diagnostic]) -> Module:
        transformed: Transformed[Any] = function(module, **options)
        warnings += transformed.warnings
        return transformed.module

    return partial(_run_nested, run, request) if request.nesting else run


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


class Request(NamedTuple):
    name: str
    options: str = ""
    nesting: Sequence[str] = ()
    """The ops on the way from the outermost module to those that the pass runs on."""


def parse_pipeline(text: str) -> list[Request]:
    """The passes of `builtin.module(func.func(cse), one-shot-bufferize{...})`."""
    passes: list[Request] = []
    anchors: list[str] = []
    previous = ""
    for match in re.finditer(r"([\w.-]+)\s*(?:(\()|\{([^{}]*)\})?|(\S)", text):
        name, opens, options, mark = match.groups()
        where = f"in the pass pipeline, at column {match.start() + 1}:"
        may_follow = {None: ("(", ","), ",": ("pass", ")"), ")": ("(", "pass", ")")}.get(mark, ())
        starts = not previous and opens and name in ("builtin.module", "any")
        if not starts and not (anchors and previous in may_follow):
            raise Error(f"{where} expected a list of passes such as 'builtin.module(cse, canonicalize)'")
        previous = mark or opens or "pass"
        if opens:
            anchors.append(name)
        elif mark == ")":
            anchors.pop()
        elif name and name not in PASSES:
            raise Error(f"{where} '{name}' is unsupported in mlirlab, which has {', '.join(PASSES)}")
        elif name and PASSES[name].needs_module and anchors[-1] not in ("builtin.module", "any"):
            raise Error(f"{where} '{name}' runs on a 'builtin.module', and not on a '{anchors[-1]}'")
        elif name:
            passes.append(Request(name, options or "", anchors[1:]))
    if anchors:
        raise Error("the pass pipeline has a '(' that is never closed")
    return passes


def _run_nested(run: RunPass, request: Request, module: Module, warnings: list[Diagnostic]) -> Module:
    """A pass on functions looks at nothing else. So it runs on the whole, and those functions are kept."""
    copy = module.clone()
    targets = _nested_in(copy, request.nesting)
    if PASSES[request.name].needs_module:
        modules = [op for op in targets if isinstance(op, Module)]
        pairs: list[tuple[Op, Op]] = [(op, run(op.clone(), warnings)) for op in modules]
    else:
        pairs = list(zip(targets, _nested_in(run(module, warnings), request.nesting), strict=True))
    for old, new in pairs:
        Builder.before(old).insert(new)
        old.erase()
    return copy


def _nested_in(module: Module, nesting: Sequence[str]) -> list[Op]:
    found: list[Op] = [module]
    for name in nesting:
        inner = (op for outer in found for block in outer.blocks for op in block.ops)
        found = [op for op in inner if name in (op.name, "any") and op.has(Trait.ISOLATED)]
    return found
