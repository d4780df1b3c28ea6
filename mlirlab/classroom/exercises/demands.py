"""What a task can demand of a program, beyond its results."""

from collections.abc import Callable

import mlirlab
from mlirlab.classroom.exercises.comparing import (
    arguments_for,
)
from mlirlab.classroom.exercises.feedback import ShownProgram, Wrong, your_program
from mlirlab.ir import Module, count, is_memref
from mlirlab.runtime import Trace, trace
from mlirlab.runtime.arguments import find_function

Demand = Callable[[Module], None]
"""Raises `Wrong` if a program lacks something, beyond giving the right results."""


def traced(module: Module, events: bool = False) -> Trace:
    record = trace(module, "main", *arguments_for(find_function(module, "main")), events=events)
    if record.error:
        raise record.error
    return record


def no_copies(module: Module) -> None:
    """The program is on tensors, and once it is bufferized it neither allocates nor copies."""
    for op in module.walk():
        if any(is_memref(value.type) for value in (*op.operands, *op.results)):
            raise Wrong("Stay with tensors.", op.error("works on a buffer"))
    analysis = mlirlab.analyze(module, 22)
    for copy in analysis.copies:
        cost = "a copy" if copy.keeps_contents else "a new buffer"
        raise Wrong(f"It still needs {cost}, because {copy.reason}.", mlirlab.draw(module, "aliasing"))
    buffers = mlirlab.bufferize(module, 22, function_boundary_type_conversion="identity-layout-map").module
    tidy = mlirlab.canonicalize(mlirlab.cse(buffers).module).module
    costly = ("memref.alloc", "memref.alloca", "memref.copy")
    if remarks := {op: "this is left" for op in tidy.walk() if op.name in costly}:
        listing = ShownProgram("Your program, bufferized", tidy, remarks)
        raise Wrong("No conflict is left, but there is still a new buffer or a copy.", listing)


def threads(number: int) -> Demand:
    """Exactly this many threads write to memory, or insert into a shared output."""

    def demand(module: Module) -> None:
        turns = traced(module).turns
        writers = {turn.thread for turn in turns if turn.thread.path and any(a.writes for a in turn.accesses)}
        if len(writers) != number:
            message = f"The work is done by {count(len(writers), 'thread')}, and should be by {number}."
            raise Wrong(message, your_program(module))

    return demand


def at_most_reads(number: int) -> Demand:
    """One run reads at most this many elements of global memory."""

    def demand(module: Module) -> None:
        record = traced(module)
        if (reads := record.counts["global"].reads) > number:
            message = f"It reads {count(reads, 'element')} of global memory. The goal is {number}."
            loads = {op: "reads" for op in module.walk() if op.name == "memref.load"}
            raise Wrong(message, your_program(module, loads))

    return demand


def at_most(number: int, name: str) -> Demand:
    """The program has at most this many ops of one kind."""

    def demand(module: Module) -> None:
        found = {op: "counted" for op in module.walk() if op.name == name}
        if len(found) > number:
            message = f"It has {len(found)} `{name}` ops, and should have at most {number}."
            raise Wrong(message, your_program(module, found))

    return demand
