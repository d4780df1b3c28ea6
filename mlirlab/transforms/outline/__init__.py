"""Kernel outlining, for a whole module. The algorithm is in `launch.py`."""

from dataclasses import replace
from typing import Any

from mlirlab import releases
from mlirlab.dialects.gpu.launch import launches, refuse_attributions
from mlirlab.ir import Module, Value
from mlirlab.transforms.outline.launch import Kernel, Link, outline_launch
from mlirlab.transforms.outline.modules import KernelModules
from mlirlab.transforms.outline.narration import Narrator
from mlirlab.transforms.sink import Sunk, sink_all
from mlirlab.transforms.steps import Recorder, Transformed


def outline(
    module: Module, release: int | releases.Release | None = None, *, sink: bool = False
) -> Transformed[list[Kernel]]:
    """Move the body of each `gpu.launch` into a `gpu.func`. The evidence is a `Kernel` for each.

    With `sink`, cheap index computations are first copied into the launches.
    """
    rules = releases.release(release)

    def rewrite(copy: Module, recorder: Recorder) -> list[Kernel]:
        if not rules.launch_attributions:
            for launch in launches(copy):
                refuse_attributions(launch, rules.number)
        return outline_all(copy, recorder, sink_all(copy, recorder) if sink else {})

    result = Transformed(module, rewrite)
    originals = {copy: original for original, copy in result.copies.items()}
    result.evidence = [_linked_to(originals, kernel) for kernel in result.evidence]
    return result


def outline_all(module: Module, recorder: Recorder, sunk: Sunk) -> list[Kernel]:
    modules, kernels = KernelModules(module, recorder), []
    tokens: dict[Value, Value] = {}  # from the result of each new call to that of the launch it replaced
    hosts = [op for op in module.body.ops if "sym_name" in op.attrs]
    for launch in [launch for host in hosts for launch in launches(host)]:
        kernel = outline_launch(launch, modules, Narrator(recorder))
        more = [Link("sunk", value, kernel.copies[copy]) for value, copy in sunk.get(launch, {}).items()]
        kernels.append(_linked_to(tokens, replace(kernel, links=(*kernel.links, *more))))
        tokens.update(zip(kernel.call.results, launch.results, strict=True))
    return kernels


def _linked_to(earlier: dict[Any, Any], kernel: Kernel) -> Kernel:
    """With links that start at what their values were earlier."""
    links = (replace(link, before=earlier.get(link.before, link.before)) for link in kernel.links)
    return replace(kernel, links=tuple(links))
