"""Answers that learners might give, as whole texts or as changes to the solution of the lessons' variant."""

BARRIER = "gpu.barrier\n    "
PLAUSIBLE = [
    ("01-running-sum", {"addi %sum": "addi %zero"}, "is wrong"),
    ("01-running-sum", {"muli %total": "muli %next"}, "not valid"),
    ("01-running-sum", {"%i = %c0": "%i = %c1"}, "is wrong"),
    ("02-pass-it-along", {"(%sum : i32)": "(%x : i32)"}, "is wrong"),
    ("02-pass-it-along", {"(%product : i32)": "(%x : i32)"}, "is wrong"),
    ("02-pass-it-along", {"%scale: i1": "%scale: i1, %more: i32"}, "Keep the parameters"),
    ("02-dominates", "def dominates(graph, a, b):\n return a == 'entry' or b in graph[a]", "accepts"),
    ("02-dominates", "def dominates(graph, a, b):\n return a == 'entry'", "refuses"),
    ("02-dominates", {"changed |= left != above[target]": "pass"}, "accepts"),
    ("03-no-overlap", {"[2] [3]": "[2] [2]"}, "race"),
    ("03-no-overlap", {"%o[%i] [2] [3]": "%o[%v] [2] [1]"}, "is wrong"),
    (
        "03-no-overlap",
        "func.func @main(%t: tensor<6xindex>) -> tensor<6xindex> {\n"
        "%r = arith.constant dense<[0, 2, 4, 0, 2, 4]> : tensor<6xindex>\nreturn %r : tensor<6xindex> }",
        "0 threads",
    ),
    ("03-capture-by-hand", {"%t[%j]": "%o[%j]"}, "once it is bufferized"),
    ("03-capture-by-hand", {"%t[%j]": "%t[%i]"}, "is wrong"),
    ("03-two-pieces", {"%low into %p[%j]": "%low into %p[%at]"}, "no longer computes"),
    ("03-may-move", {"and taken.strides == written.strides": ""}, "goes wrong"),
    ("03-may-move", {"and taken.sizes == written.sizes": ""}, "goes wrong"),
    ("03-may-move", {"taken.offsets == written.offsets": "True"}, "goes wrong"),
    ("03-may-move", {"taken.strides == written.strides": "taken.strides == [1]"}, "leaves"),
    ("04-swap", {"%y into %half": "%x into %half"}, "no longer computes"),
    ("04-swap", {"  return %r": "  %late = tensor.extract %t[%i] : !t\n  return %r"}, "still needs a copy"),
    ("04-in-a-loop", {"yield %next, %here": "yield %next, %new"}, "no longer computes"),
    ("04-in-a-loop", {"%acc[%i] : !t\n    %scaled": "%t[%i] : !t\n    %scaled"}, "still needs a copy"),
    ("04-comes-first", {"a.is_before(b)": "b.is_before(a)"}, "not needed"),
    ("04-comes-first", {"write.ancestors()": "[write]"}, "not needed"),
    ("04-comes-first", "def comes_first(r, w):\n return r.block is not w.block or r.is_before(w)", "spoils"),
    ("05-private-buffer", {"scf.forall (%i) in (3)": "scf.forall (%i) in (1)"}, "is wrong"),
    (
        "05-private-buffer",
        {
            "scf.forall (%i) in (3)": "%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index\n"
            "%c3 = arith.constant 3 : index\nscf.for %i = %c0 to %c3 step %c1"
        },
        "0 threads",
    ),
    ("05-own-slice", {"extract_slice %o[": "extract_slice %out["}, "still needs a copy"),
    (
        "05-own-slice",
        {"tensor.insert %new into %slot[%c0]": "tensor.from_elements %new"},
        "still a new buffer",
    ),
    (
        "05-break-16",
        {"outs(%scratch": "outs(%e", "%mine =": "%e = tensor.empty() : !one\n%mine ="},
        "correctly",
    ),
    ("05-break-16", {"into %o[%i]": "into %o[%c0]"}, "no longer computes"),
    (
        "05-slip-past-16",
        {
            "tensor.insert_slice %piece into %scratch[0] [1] [1] : !one into !one": (
                "linalg.fill ins(%v : index) outs(%scratch : !one) -> !one"
            )
        },
        "no linalg op",
    ),
    ("12-silent-test", {"%{{.*}}, %[[OWN]]": "%{{.*}}, %[[MINE]]"}, "fails on the right output"),
    ("12-silent-test", {"%{{.*}}": "%i"}, "other names"),
    ("12-silent-test", {"%{{.*}}": "%{{(}}"}, "fails on the right output"),
    ("12-only-the-point", "// CHECK: scf.forall\n// CHECK: memref.copy", "old rule"),
    ("12-only-the-point", {"// CHECK: scf": "// CHECK: memref<6xindex>)\n// CHECK: scf"}, "too much"),
    ("12-only-the-point", "no checks at all", "fails on the right output"),
    ("12-test-fusion", {"%[[INIT]][": "%{{.*}}[", "outs(%[[SLICE]] :": "outs("}, "old rule"),
    ("12-test-fusion", {"%[[SLICE]] :": "%[[SLICE]] : tensor<4x2xi32>"}, "too much"),
    ("05-order-holds", {" and not loop.contains(home)": ""}, "not needed"),
    ("05-order-holds", {'"scf.for", "scf.forall"': '"scf.for",'}, "spoils"),
    ("05-order-holds", {'"scf.for", "scf.forall"': '"scf.forall",'}, "spoils"),
    ("05-order-holds", {"read.ancestors()": "[read.parent]"}, "spoils"),
    ("06-safe-threads", {"[3, 2, 0]": "[3, 0, 0]"}, "3 threads"),
    ("06-safe-threads", {"[3, 2, 0]": "[0, 2, 3]"}, "race"),
    ("07-break-fusion", {"!m) outs(%A": "!m) outs(%B"}, "correctly"),
    ("07-break-fusion", {"tile_sizes [2, 2]": "tile_sizes [4, 4]"}, "correctly"),
    ("07-break-by-size", {"[3, 2]": "[4, 2]"}, "spoils 32 elements"),
    ("07-safe-order", {"[0, 0, 4]": "[0, 0, 8]"}, "should have the sizes"),
    ("07-safe-order", {"structured.fuse": "structured.tile_using_for"}, "no longer fused"),
    ("07-rewire", "def moves(operand):\n return operand.role == 'outputs'", "changes the result"),
    ("07-rewire", {'operand.role == "outputs" and ': ""}, "changes the result"),
    ("07-rewire", {"any(moves(use) for": "any('insert' in use.op.name for"}, "in place"),
    (
        "07-rewire",
        "def moves(o):\n return o.role == 'outputs' and all(u.role != 'inputs' for u in o.op.result.uses)",
        "changes the result",
    ),
    ("07-walk-back", {"while": "if"}, "in place"),
    ("07-walk-back", {"is cut": "is not cut"}, "changes the result"),
    (
        "07-walk-back",
        "def moves(cut, tile):\n return any(use.role == 'outputs' for use in cut.result.uses)",
        "changes the result",
    ),
    ("08-own-tile", {"workgroup(": "private(", "<workgroup>": "<private>"}, "stops with an error"),
    ("08-own-tile", {"gpu.barrier": ""}, "race"),
    ("08-place-barriers", {BARRIER + "memref.store %sum": "memref.store %sum"}, "race"),
    ("08-place-barriers", {BARRIER + "%far": "%far"}, "race"),
    ("08-place-barriers", {"%z =": BARRIER + "%z ="}, "at most 3"),
    ("08-read-once", {BARRIER: ""}, "no longer computes"),
    ("08-read-once", {"%tile[%left] : !tile": "%in[%bx, %left] : !data"}, "reads 20 elements"),
    ("09-best-tile", "6 2", "144 global reads"),
    ("09-best-tile", "4 3", "global reads"),
    (
        "13-capture",
        {"[*work, Op": "[*(with_value(op, destination, shared) for op in work), Op"},
        "goes wrong",
    ),
    ("13-privatize", {'in ("for", "forall")': '== "forall"'}, "goes wrong"),
    ("13-privatize", "def is_conflict(read, write, ops):\n return write.kind == 'insert'", "MLIR 22 leaves"),
    ("13-rewire", {"op.result == tiled_op.operands[0]": "False"}, "must be a slice of `%acc`"),
    ("13-attribution", "def to_launch(loop):\n return [loop]", "must become a launch"),
    ("14-power-of-two", {"number.bit_count() == 1": "number == 8"}, "still multiplies"),
    ("14-power-of-two", {"number > 1 and ": ""}, "goes wrong"),
    ("14-make-it-stop", {"constant_value(right) is None": "False"}, "misses its goal"),
    ("14-make-it-stop", {"constant_value(left) is not None": "constant_value(left)"}, "misses its goal"),
    ("14-hoist-arithmetic", {"loop.contains(value.owner)": "value.owner is loop"}, "does not dominate"),
    ("14-hoist-arithmetic", {"loop.contains(value.owner)": "value.producer"}, "does not dominate"),
    ("14-hoist-loads", {'"read" in effects(op) and ': ""}, "still in its loop"),
    (
        "14-hoist-loads",
        {'"write" in effects(loop)': 'any(it.name == "memref.store" for it in loop.walk())'},
        "goes wrong",
    ),
    (
        "14-hoist-divisions",
        {"not loop_of(loop).trip_counts()[0]": "None in loop_of(loop).trip_counts()"},
        "by zero",
    ),
    ("14-hoist-divisions", {" and not loop_of(loop).trip_counts()[0]": ""}, "still in its loop"),
    ("14-lower-for", {"rhs=step": "rhs=rewriter.index(1)"}, "goes wrong"),
    ("14-lower-for", {"[following, *end.operands]": "[counter, *end.operands]"}, "goes on for more than"),
    ("15-shared-output", {" and slice_of(use.op).same_as(slice_of(insert))": ""}, "goes wrong"),
    ("15-shared-output", {"if is_slice and": "if False and"}, "still from the init"),
    ("15-shared-output", "import mlirlab\nuse_shared_output = mlirlab.capture", "stops with an error"),
    ("15-privatize", {"copy=old": "copy=written"}, "MLIR 22 leaves"),
    ("15-privatize", {"copy=old": "copy=None"}, "goes wrong"),
    ("15-tile-matmul", {"source=acc": "source=init"}, "no slice of the `iter_arg`"),
    ("15-tile-matmul", {"b=b": "b=acc if b is init else b"}, "goes wrong"),
    ("15-outline", {"captured + workgroup + private": "captured + private + workgroup"}, "goes wrong"),
    ("16-later-block", {"not dominates(block, write)": "False"}, "a right rule leaves only"),
    (
        "16-later-block",
        {"not dominates(block, write)": "write.block not in [block, *block.successors]"},
        "goes wrong",
    ),
    ("16-test-later-block", {"// CHECK: memref.load %[[ROW]][\n": ""}, "the load reads the new buffer"),
    ("16-twin-results", {"use.value in aliases": "use.value is op.operands[0]"}, "gets it wrong"),
    ("03-own-elements", {"elements(taken) <= elements(written)": "taken == written"}, "leaves that slice"),
    (
        "03-own-elements",
        {"elements(taken) <= elements(written)": "max(elements(taken)) <= max(elements(written))"},
        "others write",
    ),
    ("09-pipeline", {'"%A", "%B"': '"%A"'}, "global reads"),
    ("09-pipeline", {"mlirlab.outline(module).module": "module"}, "Outline it"),
    ("11-own-fills", {"outs(%z1 ": "outs(%zeros "}, "still makes 1 copy"),
    ("11-own-fills", {"outs(%z1 ": "outs(%y0 "}, "no longer computes"),
    ("12-test-the-matmul", {"// CHECK: linalg.matmul {{.*}} outs(%[[SLICE]] :\n": ""}, "still passes if"),
]
"""Each with a part of the message that it should get."""

OTHER_RIGHT = [
    ("01-old-values", "# my guess\n5.0;\n26 3"),
    ("02-usable-values", "d, a"),
    (
        "02-pass-it-along",
        """func.func @main(%x: i32, %s: i1) -> i32 {
          %three = arith.constant 3 : i32
          %ten = arith.constant 10 : i32
          %p = arith.muli %x, %three : i32
          %q = arith.addi %x, %ten : i32
          %v = arith.select %s, %p, %q : i32
          %r = arith.subi %v, %three : i32
          return %r : i32
        }""",
    ),
    (
        "02-dominates",
        "def dominates(graph, a, b):\n"
        " seen = ['entry'] * (a != 'entry')\n"
        " for block in seen: seen += [x for x in graph[block] if x != a and x not in seen]\n"
        " return b not in seen",
    ),
    ("03-capture-by-hand", {"%o[%i] : !t": "%t[%i] : !t"}),
    ("03-may-move", "def may_move(taken, written):\n return taken == written"),
    (
        "04-in-a-loop",
        """!t = tensor<5xi32>
        func.func @main(%t: !t) -> !t {
          %c1 = arith.constant 1 : index
          %n = arith.constant 5 : index
          %r = scf.for %k = %c1 to %n step %c1 iter_args(%acc = %t) -> !t {
            %i = arith.subi %n, %k : index
            %j = arith.subi %i, %c1 : index
            %left = tensor.extract %acc[%j] : !t
            %here = tensor.extract %acc[%i] : !t
            %once = arith.addi %here, %left : i32
            %new = arith.addi %once, %left : i32
            %next = tensor.insert %new into %acc[%i] : !t
            scf.yield %next : !t
          }
          return %r : !t
        }""",
    ),
    ("05-private-buffer", {"memref.store %y": "memref.store %scaled", "memref.alloc": "memref.alloca"}),
    (
        "05-own-slice",
        {"tensor.insert %new into %slot[%c0] :": "linalg.fill ins(%new : index) outs(%slot : !one) ->"},
    ),
    ("06-safe-threads", {"[3, 2, 0]": "[6]"}),
    ("06-safe-threads", {"num_threads [3, 2, 0]": "tile_sizes [2, 2]"}),
    ("07-break-by-size", {"[3, 2]": "[3, 8]"}),
    ("08-place-barriers", {BARRIER + "%far": "%far", "%z =": BARRIER + "%z ="}),
]
