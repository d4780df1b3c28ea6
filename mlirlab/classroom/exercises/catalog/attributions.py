"""Exercises for "Outlining memory attributions"."""

from collections.abc import Mapping, Sequence
from itertools import permutations

import numpy as np

import mlirlab
from mlirlab.classroom import Choose, Optimize, Predict, Repair, Wrong, at_most_reads, exercise, fill, threads
from mlirlab.classroom.exercises.demands import at_most, traced
from mlirlab.classroom.exercises.feedback import ShownProgram, your_program
from mlirlab.ir import Module

_LAUNCH = """
    ${aliases}func.func @main($parameters) {
      %c1 = arith.constant 1 : index
      %blocks = arith.constant $blocks : index
      %threads = arith.constant $threads : index$host
      gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
          threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1)$buffers {
    $body
        gpu.terminator
      }
      return
    }"""


def _launch(
    parameters: str,
    blocks: int,
    threads: int,
    body: str,
    *,
    types: Mapping[str, str],
    attributions: str = "",
    host: Sequence[str] = (),
) -> str:
    return fill(
        _LAUNCH,
        aliases="".join(f"!{name} = {type}\n" for name, type in types.items()),
        parameters=parameters,
        blocks=blocks,
        threads=threads,
        host="".join(f"\n  {line}" for line in host),
        buffers=f"\n      {attributions}" if attributions else "",
        body="\n".join(f"    {line}" for line in body.splitlines()),
    )


def _memory(size: int, space: str = "workgroup") -> str:
    return f"memref<{size}xi32, #gpu.address_space<{space}>>"


@exercise(
    "08-parameters", "What does the host pass?", 1, names=list(permutations("pqsuv")), sink=[False, True]
)
def parameters(names: Sequence[str], sink: bool) -> Choose:
    data, constant, tile, sum, hosts = (f"%{name}" for name in names)
    body = f"""
        %x = arith.muli {sum}, {constant} : i32
        memref.store %x, {tile}[%tx] : !tile
        %y = memref.load {tile}[%tx] : !tile
        memref.store %y, {data}[%tx] : !m"""
    host = [f"{constant} = arith.constant 7 : i32", f"{sum} = arith.addi {hosts}, {hosts} : i32"]
    reasons = {
        "captured": "it is defined outside the launch and used inside, so the host has to pass it",
        "workgroup": "it is a workgroup buffer, which the kernel declares for itself",
        "sunk": "sinking has copied this constant into the kernel",
        None: "only the host uses it",
    }

    def truth(module: Module) -> dict[str, tuple[bool, str]]:
        (kernel,) = mlirlab.outline(module, sink=sink).evidence
        kinds = {repr(link.before): link.kind for link in kernel.links}
        return {f"%{n}": (kinds.get(f"%{n}") == "captured", reasons[kinds.get(f"%{n}")]) for n in names}

    types = {"m": "memref<4xi32>", "tile": _memory(4)}
    return Choose(
        f"This launch is outlined **{'after' if sink else 'without'} sinking**. Which values does the host "
        "pass to the kernel?",
        _launch(
            f"{data}: !m, {hosts}: i32",
            1,
            4,
            fill(body),
            types=types,
            attributions=f"workgroup({tile} : !tile)",
            host=host,
        ),
        [f"%{name}" for name in "pqsuv"],
        truth,
        lambda module: ShownProgram("Outlined", mlirlab.outline(module, sink=sink).module),
        hints=[
            "List what the body uses, and cross out what the launch itself defines.",
            "Sinking copies constants into the kernel, but no addition.",
        ],
    )


@exercise("08-argument-order", "Where does it go?", 1, shared=[2, 1, 3, 4, 0], private=[1, 2, 3])
def argument_order(shared: int, private: int) -> Predict:
    workgroup = ", ".join(f"%w{number} : !w" for number in range(shared))
    buffers = f"workgroup({workgroup}) " if shared else ""
    buffers += f"private({', '.join(f'%p{number} : !p' for number in range(private))})"

    def added(module: Module) -> Module:
        return mlirlab.add_attribution(module, "workgroup", "memref<9xi32>").module

    def truth(module: Module) -> list[int]:
        arguments = next(op for op in added(module).walk() if op.name == "gpu.launch").body.arguments
        new = next(each for each in arguments if "9x" in str(each.type))
        return [new.index, next(each.index for each in arguments if each.name == f"p{private - 1}")]

    return Predict(
        "We add one more workgroup buffer to this launch. Counting from 0, which region argument is the new "
        f"buffer, and which is `%p{private - 1}` afterwards?",
        _launch(
            "", 1, 4, "gpu.barrier", types={"w": _memory(4), "p": _memory(1, "private")}, attributions=buffers
        ),
        truth,
        lambda module: ShownProgram("With the new buffer", added(module)),
        mistakes=[
            ([shared, shared + private], "You counted only buffers. The ids and sizes come before them."),
            ([6 + shared, 6 + shared + private], "The sizes are region arguments too, beside the six ids."),
            (
                [13 + shared, 13 + shared + private],
                "You counted from 1. The first argument, `%bx`, is number 0.",
            ),
            (
                [12 + shared + private, 11 + shared + private],
                "You put the new buffer last, where it would be private. Only its place tells its kind.",
            ),
            (
                [12 + shared, 11 + shared + private],
                "The new buffer's place is right. It pushes the private ones along.",
            ),
        ],
        reason="The new buffer follows the 12 ids and sizes and the other workgroup buffers. Each private "
        "buffer moves back by one.",
        hints=["The ids and sizes come first. How many are there?", "All workgroup buffers come together."],
    )


def _rotation(n: int, shift: int) -> str:
    lines = [
        "%x = memref.load %data[%bx, %tx] : !data",
        "memref.store %x, %tile[%tx] : !tile",
        "gpu.barrier",
        f"%from = affine.apply affine_map<(t) -> ((t + {shift}) mod {n})>(%tx)",
        "%y = memref.load %tile[%from] : !tile",
        "memref.store %y, %data[%bx, %tx] : !data",
    ]
    return "\n".join(lines)


def _uses_workgroup_memory(module: Module) -> None:
    if not traced(module).counts["workgroup"].reads:
        raise Wrong("The numbers are right, but nothing reads workgroup memory.", your_program(module))


@exercise("08-own-tile", "A tile for each block", 1, blocks=[2, 3, 4], n=range(4, 9), shift=[1, 2, 3])
def own_tile(blocks: int, n: int, shift: int) -> Repair:
    host = ["%tile = memref.alloc() : !tile"]
    types = {"data": f"memref<{blocks}x{n}xi32>", "tile": f"memref<{n}xi32>"}
    return Repair(
        f"Each block should rotate its row to the left by {shift}. But all blocks share `%tile`. Give each "
        "its own, in workgroup memory.",
        _launch("%data: !data", blocks, threads=n, body=_rotation(n, shift), types=types, host=host),
        lambda data: np.copyto(data, np.roll(data, -shift, axis=1)),
        demands=[threads(blocks * n), _uses_workgroup_memory],
        hints=[
            "The host cannot allocate workgroup memory. The launch declares it, just before its `{`.",
            "Write `workgroup(%tile : !tile)`, and end that type with `, #gpu.address_space<workgroup>`.",
        ],
    )


@exercise(
    "08-place-barriers", "Place the barriers", 2, n=range(5, 10), first=[1, 2, 3, 4], second=[2, 1, 3, 4]
)
def place_barriers(n: int, first: int, second: int) -> Repair:
    body = f"""
        %x = memref.load %data[%bx, %tx] : !data
        memref.store %x, %tile[%tx] : !tile
        %near = affine.apply affine_map<(t) -> ((t + {first}) mod {n})>(%tx)
        %y = memref.load %tile[%near] : !tile
        %sum = arith.addi %x, %y : i32
        memref.store %sum, %tile[%tx] : !tile
        %far = affine.apply affine_map<(t) -> ((t + {second}) mod {n})>(%tx)
        %z = memref.load %tile[%far] : !tile
        memref.store %z, %data[%bx, %tx] : !data"""
    types = {"data": f"memref<2x{n}xi32>", "tile": _memory(n)}
    return Repair(
        f"Each thread adds the element {first} to its right, and then the row is rotated to the left by "
        f"{second}. All the barriers are missing. Remove every race, with at most three `gpu.barrier` ops.",
        _launch("%data: !data", 2, n, fill(body), types=types, attributions="workgroup(%tile : !tile)"),
        lambda data: np.copyto(data, np.roll(data + np.roll(data, -first, axis=1), -second, axis=1)),
        demands=[threads(2 * n), at_most(3, "gpu.barrier")],
        hints=[
            "A thread may read another's element only after a barrier that follows the write.",
            "The other way round counts too: nobody may overwrite an element that another has yet to read.",
        ],
    )


@exercise("08-read-once", "Read each element once", 3, blocks=[2, 3], n=range(5, 10), reach=[1, 2])
def read_once(blocks: int, n: int, reach: int) -> Optimize:
    body = f"""
        %left = affine.apply affine_map<(t) -> ((t + {n - reach}) mod {n})>(%tx)
        %right = affine.apply affine_map<(t) -> ((t + {reach}) mod {n})>(%tx)
        %x = memref.load %in[%bx, %tx] : !data
        %l = memref.load %in[%bx, %left] : !data
        %r = memref.load %in[%bx, %right] : !data
        %sides = arith.addi %l, %r : i32
        %sum = arith.addi %sides, %x : i32
        memref.store %sum, %out[%bx, %tx] : !data"""
    return Optimize(
        f"Each thread adds up three elements of its row, which makes {3 * blocks * n} reads of global "
        f"memory. Get the same result from the same threads with {blocks * n}.",
        _launch(
            "%in: !data, %out: !data", blocks, n, fill(body), types={"data": f"memref<{blocks}x{n}xi32>"}
        ),
        demands=[at_most_reads(blocks * n), threads(blocks * n)],
        hints=[
            "The two neighbours are read by other threads of the block anyway.",
            f"Declare `workgroup(%tile : {_memory(n)})`, and let each thread put its own element there.",
            "Wait until the tile is full before you read from it.",
        ],
    )
