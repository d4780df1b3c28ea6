"""Who calls whom, and how often each op runs in one call of the entry function."""

from collections.abc import Sequence

from mlirlab.analysis.paths import blocks_in_cycles
from mlirlab.analysis.sizes import Amount, bytes_of, threads_of, times_run
from mlirlab.interfaces.ops import LOOP, STRUCTURED, loop_of, sizes_in
from mlirlab.ir import INDEX, Module, Op, SymbolTables, Value

CALLEE = {"func.call": "callee", "gpu.launch_func": "kernel"}
"""The ops that start a function, and the attribute that names it."""


class Calls:
    def __init__(self, module: Op, entry: str | None = None) -> None:
        self.cyclic, symbols = blocks_in_cycles(module), SymbolTables()
        self.sites: dict[Op, dict[Op, Op]] = {}
        """For each function with a body, its calls and launches of such functions, and their callees."""
        for op in module.walk():
            if op.name in ("func.func", "gpu.func") and op.regions[0].blocks:
                self.sites[op] = {}
            elif op.name in CALLEE:
                caller, callee = function_of(op), symbols.lookup(op, op.attrs[CALLEE[op.name]])
                if caller in self.sites and callee and callee.blocks:
                    self.sites[caller][op] = callee
        called = {callee for f, calls in self.sites.items() for callee in calls.values() if callee is not f}
        self.entries = [function for function in self.sites if function not in called]

        def rank(function: Op) -> tuple[bool, ...]:
            name, is_private = function.attrs["sym_name"], function.attrs.get("sym_visibility") == "private"
            return name != entry, name != "main", function.name == "gpu.func", is_private, function in called

        self.recursive: set[Op] = set()
        self.entry = min(self.sites, key=rank, default=None)

    def runs(self, entries: list[Op]) -> dict[Op, Amount]:
        """Of each function that these reach, if each of them is called once. Callers come first."""
        runs, pending = {entry: _runs_as_entry(entry) for entry in entries}, list(entries)
        waiting = dict.fromkeys(entries, 0)  # how many calls of each are not counted yet
        while pending:
            for callee in self.sites[pending.pop()].values():
                pending += [] if callee in waiting else [callee]
                waiting[callee] = waiting.get(callee, 0) + 1
        order = [function for function in entries if not waiting[function]]
        for caller in order:
            for call, callee in self.sites[caller].items():
                times = times_run(call, self.cyclic) * threads_of(call)
                runs[callee] = runs.get(callee, Amount(0)) + runs[caller] * times
                waiting[callee] -= 1
                order += [] if waiting[callee] else [callee]
        self.recursive.update(function for function in waiting if waiting[function])
        unknown = {f: Amount(1, (f"the calls of @{f.attrs['sym_name']}",)) for f in waiting if waiting[f]}
        return {function: runs[function] for function in order} | unknown


def _runs_as_entry(function: Op) -> Amount:
    is_kernel = "gpu.kernel" in function.attrs
    return Amount(1, (f"the threads of @{function.attrs['sym_name']}",)) if is_kernel else Amount()


class Meter:
    """A function that the entry function does not reach is counted as if it were called once too."""

    def __init__(self, module: Module, entry: str | None) -> None:
        self.entry = entry
        self.calls = calls = Calls(module, entry)
        self.reached = calls.runs([calls.entry] if calls.entry else [])
        self.runs = calls.runs(calls.entries) | self.reached

    def measure(self, op: Op, buffers: Sequence[Value]) -> tuple[Amount, Amount, Amount]:
        """The largest size of an op's buffers, how often it runs, and the bytes of all its runs."""
        calls = self.runs.get(function_of(op) or op, Amount())
        size, runs = bytes_of(*buffers), times_run(op, self.calls.cyclic)
        if size.unknowns or runs.unknowns:  # with ragged tiles, they are numbers in each single iteration
            from mlirlab.transforms.tiling.coverage import iterations  # most models have no such tiles

            points = iterations(_deciding_loops(op, buffers), {}) or [{}]
            sizes, times, total = [], 0, 0
            for point in points:
                one, count = bytes_of(*buffers, given=point), times_run(op, self.calls.cyclic, point)
                if one.unknowns or count.unknowns:
                    break
                sizes.append(one.factor)
                times, total = times + count.factor, total + one.factor * count.factor
            else:
                return Amount(max(sizes)), calls * Amount(times), calls * Amount(total)
        return size, calls * runs, calls * runs * size


def _deciding_loops(op: Op, buffers: Sequence[Value]) -> list[Op]:
    """The loops around `op`, outermost first, whose counters decide a size or the bounds of another loop."""
    loops = [outer for outer in op.ancestors() if outer in LOOP][::-1]
    operands = [value for outer in op.ancestors() if outer in STRUCTURED for value in outer.operands]
    pending = [size for buffer in (*buffers, *operands) for size in sizes_in(buffer)]
    pending += [bound for loop in map(loop_of, loops) for bound in (*loop.lower, *loop.upper)]
    seen: set[Value] = set()
    while pending:
        if isinstance(value := pending.pop(), Value) and value not in seen:
            seen.add(value)
            if value.producer:
                pending += value.producer.operands if value.type == INDEX else sizes_in(value)
    return [loop for loop in loops if seen.intersection(loop_of(loop).induction_variables)]


def function_of(op: Op) -> Op | None:
    return next((outer for outer in op.ancestors() if "function_type" in outer.attrs), None)
