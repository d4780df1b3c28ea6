"""Exercises for "Make the four changes"."""

from collections import Counter
from random import Random
from typing import Any

import mlirlab
from mlirlab.classroom.exercises.catalog.patterns import none_left
from mlirlab.classroom.exercises.catalog.privatization import bufferized
from mlirlab.classroom.exercises.exercise import exercise, fill
from mlirlab.classroom.exercises.functions import Raised
from mlirlab.classroom.exercises.passes import WritePass
from mlirlab.dialects.gpu.launch import attributions
from mlirlab.interfaces.ops import shape_of
from mlirlab.interfaces.patterns import Pattern
from mlirlab.ir import Module, Op, count
from mlirlab.queries import slice_of
from mlirlab.tools.random_programs.kernels import small_kernel
from mlirlab.transforms.rewriting import Pass


def only_a_pattern(defined: Any) -> Pass:
    """A function on modules could simply call the library's own pass."""
    if not isinstance(defined, Pattern):
        raise Raised("keep the line @mlirlab.pattern(...) above your function")
    return defined


def on_buffers(release: int | None) -> Pass:
    layout = "identity-layout-map"
    return lambda module: mlirlab.bufferize(module, release, function_boundary_type_conversion=layout)


def more_costly(ours: Module, theirs: Module, whose: str) -> str | None:
    """A complaint if the first of two programs on buffers allocates or copies more often in its text."""
    mine, least = (Counter(op.name for op in module.walk()) for module in (ours, theirs))
    for name, noun, plural in ("memref.copy", "copy", "copies"), ("memref.alloc", "allocation", ""):
        if mine[name] > least[name]:
            return f"On buffers, this leaves {count(mine[name], noun, plural)}, and {whose} {least[name]}."
    return None


# Shared outputs


def _threads(body: str, inserted: str = "%new", size: int = 1) -> str:
    part = f"tensor<{size}xi32>"
    return f"""!t = tensor<{4 * size}xi32>
    !part = {part}
    func.func @main(%t: !t, %u: !t) -> !t {{
      %c0 = arith.constant 0 : index
      %size = arith.constant {size} : index
      %r = scf.forall (%i) in (4) shared_outs(%o = %t) -> !t {{
        %at = arith.muli %i, %size : index
        %other = affine.apply affine_map<(i) -> ((3 - i) * {size})>(%i)
        %mine = tensor.extract_slice %t[%at] [{size}] [1] : !t to !part
        {body}
        scf.forall.in_parallel {{
          tensor.parallel_insert_slice {inserted} into %o[%at] [{size}] [1] : !part into !t
        }}
      }}
      return %r : !t
    }}"""


def _adding(source: str, offset: str, size: int = 1) -> str:
    return _threads(
        f"""%theirs = tensor.extract_slice {source}[{offset}] [{size}] [1] : !t to !part
        %new = linalg.add ins(%mine, %theirs : !part, !part) outs(%mine : !part) -> !part""",
        size=size,
    )


def _reading_one(index: str, size: int = 1) -> str:
    return _threads(
        f"%x = tensor.extract %t[{index}] : !t\n%new = tensor.insert %x into %mine[%c0] : !part", size=size
    )


_SLICE_AFTER_THE_LOOP = """!t = tensor<4xi32>
func.func @main(%t: !t) -> (!t, !t) {
  %r = scf.forall (%i) in (1) shared_outs(%o = %t) -> !t {
    %mine = tensor.extract_slice %t[0] [4] [1] : !t to !t
    %new = linalg.add ins(%mine, %mine : !t, !t) outs(%mine : !t) -> !t
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %new into %o[0] [4] [1] : !t into !t
    }
  }
  %old = tensor.extract_slice %t[0] [4] [1] : !t to !t
  return %r, %old : !t, !t
}"""


def _sharing_program(rng: Random) -> str:
    size = rng.choice([1, 2])
    if rng.random() < 0.3:
        return _reading_one(rng.choice(["%c0", "%other", "%at"]), size)
    return _adding(rng.choice(["%t", "%t", "%u"]), rng.choice(["%other", "0", "%at"]), size)


def _takes_own_slice_from_init(op: Op) -> bool:
    loop, taken = op.parent, slice_of(op)
    if op.name != "tensor.extract_slice" or not taken or not loop or loop.name != "scf.forall":
        return False
    inserts = [slice_of(insert) for insert in loop.body.terminator.body.ops]
    return op.operands[0] in loop.operands and any(each and each.same_as(taken) for each in inserts)


@exercise("15-shared-output", "Move a thread's uses to the shared output", 2)
def shared_output() -> WritePass:
    code = '''
        import mlirlab
        from mlirlab.queries import loop_of, slice_of


        @mlirlab.pattern("tensor.parallel_insert_slice")
        def use_shared_output(insert, rewriter):
            """A thread works on its own slice of the shared output, so that nothing is copied."""
            loop = insert.parent.parent  # the insert is in the terminator, which is in the loop
            shared = insert.operand("dest")
            for entry in loop_of(loop).iter_args:
                if entry.argument is shared:
                    for use in list(entry.init.value.uses):
                        if use.op is not loop and loop.contains(use.op):
                            rewriter.set_operand(use.op, use.number, shared)'''
    return WritePass(
        "In these programs the loop has its shared output `%o`, but the body still uses the init `%t`. The "
        "pass moves every such use to `%o`, and then MLIR 22 bufferizes the result. Make it move only "
        "uses that are safe to move. A thread must still take its own slice from `%o`. `slice_of(op)` gives "
        "the slice that an op takes or inserts, or else `None`, and `a.same_as(b)` compares two slices.",
        fill(code),
        "use_shared_output",
        none_left(_takes_own_slice_from_init, "{} takes the thread's own slice, but still from the init."),
        examples=[
            _adding("%t", "%other"),
            _reading_one("%other"),
            _adding("%u", "%at", 2),
            _SLICE_AFTER_THE_LOOP,
        ],
        programs=_sharing_program,
        then=on_buffers(22),
        as_pass=only_a_pattern,
        hints=[
            "On buffers, all threads write `%o`. Which of its elements does no other thread write?",
            "A use may move if its op is a `tensor.extract_slice` of the same slice that `insert` writes.",
        ],
    )


# Privatization


def _with_scratch(lines: list[str], read: str) -> str:
    body = "\n".join(lines)
    return f"""!s = tensor<2xi32>
    func.func @main(%scratch: !s, %spare: !s, %out: tensor<3xi32>) -> tensor<3xi32> {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %r = scf.forall (%i) in (3) shared_outs(%o = %out) -> tensor<3xi32> {{
        %v0 = arith.index_cast %i : index to i32
        {body}
        %own = tensor.extract_slice %o[%i] [1] [1] : tensor<3xi32> to tensor<1xi32>
        %piece = tensor.insert {read} into %own[%c0] : tensor<1xi32>
        scf.forall.in_parallel {{
          tensor.parallel_insert_slice %piece into %o[%i] [1] [1] : tensor<1xi32> into tensor<3xi32>
        }}
      }}
      return %r : tensor<3xi32>
    }}"""


def _scratch_work(*steps: tuple[str, str]) -> str:
    """Each step reads a tensor, writes it with `insert` or `fill`, and reads what it has written."""
    lines = []
    for n, (how, tensor) in enumerate(steps):
        tensor = tensor.replace("last", f"w{n - 1}")
        write = f"tensor.insert %a{n} into {tensor}[%c0] : !s"
        if how == "fill":
            write = f"linalg.fill ins(%a{n} : i32) outs({tensor} : !s) -> !s"
        lines += [
            f"%x{n} = tensor.extract {tensor}[%c0] : !s",
            f"%a{n} = arith.addi %x{n}, %v{n} : i32",
            f"%w{n} = {write}",
            f"%y{n} = tensor.extract %w{n}[%c0] : !s",
            f"%z{n} = tensor.extract %w{n}[%c1] : !s",
            f"%v{n + 1} = arith.addi %y{n}, %z{n} : i32",
        ]
    return _with_scratch(lines, f"%v{len(steps)}")


def _scratch_program(rng: Random) -> str:
    tensors = ["%scratch", *rng.choices(["%last", "%last", "%spare"], k=rng.randint(0, 2))]
    return _scratch_work(*((rng.choice(["insert", "insert", "fill"]), tensor) for tensor in tensors))


@exercise("15-privatize", "Privatize for MLIR 15", 3)
def privatize() -> WritePass:
    code = '''
        import mlirlab


        @mlirlab.pattern("tensor.insert", "linalg.fill")
        def privatize(op, rewriter):
            """A thread that writes a tensor from outside its loop needs a buffer of its own."""
            loop = op.parent
            written = op.operands[1]  # the destination, for both kinds of op
            if loop.name != "scf.forall" or written.owner.name == "bufferization.alloc_tensor":
                return
            if not loop.contains(written.owner):
                rewriter.set_insertion_point(loop)
                new = "bufferization.alloc_tensor"
                own = rewriter.create(new, [written.type], copy=written, name="own_scratch")
                rewriter.set_operand(op, 1, own)'''

    def as_cheap_as_22(before: Module, after: Module) -> str | None:
        return more_costly(bufferized(15)(after), bufferized(22)(before), "MLIR 22 leaves")

    return WritePass(
        "MLIR 15's rules let all threads write one scratch buffer. Your pass runs first, and must make those "
        "rules safe. `bufferization.alloc_tensor` asks for a new buffer, and with `copy=` it is filled from "
        "another tensor. Fix the pass. The result may have no more copies and no more allocations than MLIR "
        "22 makes by itself.",
        fill(code),
        "privatize",
        as_cheap_as_22,
        examples=[
            _scratch_work(("insert", "%scratch")),
            _scratch_work(("fill", "%scratch")),
            _scratch_work(("insert", "%scratch"), ("insert", "%last")),
        ],
        programs=_scratch_program,
        then=on_buffers(15),
        as_pass=only_a_pattern,
        hints=[
            "How many buffers does an op in front of the loop allocate? How many are needed?",
            "A fill overwrites every element, so its new buffer needs no copy of the old contents.",
        ],
    )


# Tiling


def _matmul(left: str, right: str, size: int) -> str:
    return f"""!m = tensor<{size}x{size}xi32>
    func.func @main(%A: !m, %B: !m, %C: !m) -> !m {{
      %r = linalg.matmul ins({left}, {right} : !m, !m) outs(%C : !m) -> !m
      return %r : !m
    }}"""


def _matmul_program(rng: Random) -> str:
    return _matmul(rng.choice(["%A", "%C"]), rng.choice(["%B", "%C"]), rng.choice([4, 6]))


def _is_well_tiled(_: Module, after: Module) -> str | None:
    for op in after.walk():
        if op.name == "linalg.matmul":
            loop, tile = op.parent, op.operands[2].owner
            if not loop or loop.name != "scf.for" or shape_of(op.result)[0] != 2:
                return "The matmul must be in a loop, and compute two rows at a time."
            if tile.name != "tensor.extract_slice" or tile.operands[0] not in loop.body.arguments:
                return "The tile's destination is no slice of the `iter_arg`, so on buffers it is copied."
    return None


@exercise("15-tile-matmul", "Tile a matmul whose init is also an input", 2)
def tile_matmul() -> WritePass:
    code = '''
        import mlirlab


        @mlirlab.pattern("linalg.matmul")
        def tile_rows(op, rewriter):
            """A loop computes the result two rows at a time."""
            if op.parent.name == "scf.for":
                return  # it is a tile already
            a, b, init = op.operands
            size, whole = init.type.shape[0], init.type
            rows = whole.with_shape([2, size])
            zero, end, two = rewriter.index(0), rewriter.index(size), rewriter.index(2)
            bounds = {"lowerBound": zero, "upperBound": end, "step": two}
            loop = rewriter.create("scf.for", [whole], initArgs=[init], **bounds)
            i, acc = rewriter.create_block(loop.regions[0], ["index", whole], ["i", "acc"]).arguments
            a, b, init = [acc if value is init else value for value in (a, b, init)]
            window = {"offsets": [i, 0], "sizes": [2, size], "strides": [1, 1]}
            a_rows = rewriter.create("tensor.extract_slice", [rows], source=a, **window)
            out_rows = rewriter.create("tensor.extract_slice", [rows], source=init, **window)
            text = f"linalg.matmul ins(%a, %b : {rows}, {whole}) outs(%out : {rows}) -> {rows}"
            tile = rewriter.create_from_text(text, a=a_rows, b=b, out=out_rows)
            updated = rewriter.create("tensor.insert_slice", source=tile, dest=acc, **window)
            rewriter.create("scf.yield", results=updated)
            rewriter.replace_op(op, loop)'''
    return WritePass(
        "This pass tiles a matmul of square matrices, whose size is even, into tiles of two rows. It does "
        "what MLIR did before the `iter_args` fix. Make that fix. The destination of each tile must still be "
        "a slice of the `iter_arg`.",
        fill(code),
        "tile_rows",
        _is_well_tiled,
        examples=[_matmul("%A", "%C", 4), _matmul("%A", "%B", 4), _matmul("%C", "%C", 6)],
        programs=_matmul_program,
        as_pass=only_a_pattern,
        hints=[
            "Which line decides whether a use gets the init or the `iter_arg`?",
            "Decide by the operand's role, and not by its value. Only the destination moves.",
        ],
    )


# Outlining


def _kinds_of_buffers(module: Module, name: str) -> list[str]:
    return [space for op in module.walk() if op.name == name for space, _ in attributions(op)]


def _is_outlined(before: Module, after: Module) -> str | None:
    names = {op.name for op in after.walk()}
    if "gpu.launch" in names or "gpu.launch_func" not in names:
        return "The launch must become a `gpu.launch_func`."
    if _kinds_of_buffers(before, "gpu.launch") != _kinds_of_buffers(after, "gpu.func"):
        return "The kernel must have the same workgroup and private attributions as the launch."
    return None


@exercise("15-outline", "Outline a launch with its attributions", 3)
def outline() -> WritePass:
    code = '''
        import mlirlab
        from mlirlab.queries import attributions_of, values_from_outside


        @mlirlab.pattern("gpu.launch")
        def outline(launch, rewriter):
            """The body moves into a function of its own, which the host starts."""
            workgroup, private = attributions_of(launch)
            captured, host = values_from_outside(launch), launch.parent
            buffers = [rewriter.create("memref.alloc", [each.type]).result for each in workgroup + private]
            passed = captured + buffers
            parameters = ", ".join(f"%p{n}: {value.type}" for n, value in enumerate(passed))
            rewriter.set_attribute(host.parent, "gpu.container_module", mlirlab.ir.UNIT)
            rewriter.set_insertion_point_after(host)
            text = f"gpu.module @kernels {{ gpu.func @kernel({parameters}) kernel {{ gpu.return }} }}"
            kernel = rewriter.create_from_text(text).body.ops[0]
            rewriter.set_insertion_point_to_start(kernel.body)
            asked = ["block_id", "thread_id", "grid_dim", "block_dim"]
            ids = [rewriter.create_from_text(f"gpu.{what} {axis}").result for what in asked for axis in "xyz"]
            inside = launch.body.arguments[:12] + captured + workgroup + private
            mapping = dict(zip(inside, ids + kernel.body.arguments, strict=True))
            for op in launch.body.ops[:-1]:
                rewriter.clone(op, mapping)
            rewriter.set_insertion_point(launch)
            sizes = {use.role: use.value for use in launch.uses()}
            name = mlirlab.ir.SymbolRef(("kernels", "kernel"))
            rewriter.create("gpu.launch_func", [], attrs={"kernel": name}, kernelOperands=passed, **sizes)
            rewriter.erase_op(launch)'''
    examples = [text for seed in range(40) if "%private3" in (text := small_kernel(Random(seed)))]
    return WritePass(
        "This pass outlines a launch, but it treats each attribution like any other buffer: the host "
        "allocates it once, and passes it to the kernel. Make the attributions of the launch into "
        "attributions of the kernel. They are written after its parameters, as in `gpu.func @kernel(%p0: "
        "i32) workgroup(%w0: memref<…>) private(%m0: memref<…>) kernel`. "
        "An empty list, as in `private()`, is allowed.",
        fill(code),
        "outline",
        _is_outlined,
        examples=examples[:1],
        programs=small_kernel,
        as_pass=only_a_pattern,
        hints=[
            "Pass only `captured`, and allocate nothing.",
            "The kernel's body then gets the parameters, the workgroup buffers and the private buffers, in "
            "that order. So `mapping` is right as it is.",
        ],
    )
