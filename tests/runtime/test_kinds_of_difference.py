"""Pairs of programs that `check` must tell apart, each kind beside its neighbours that mean the same."""

import pytest

import mlirlab


def program(body, parameters="", result="", head=""):
    ending = f"return %r : {result}" if result else "return"
    start = "%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index"
    return mlirlab.parse(
        f"{head}\nfunc.func @main({parameters}) -> ({result}) {{\n{start}\n{body}\n{ending}\n}}"
    )


def found(first, second, *rest):
    """The counterexample, on whose existence three seeds must agree."""
    verdicts = [mlirlab.check(program(first, *rest), program(second, *rest), seed=seed) for seed in range(3)]
    assert len({verdict.ok for verdict in verdicts}) == 1, verdicts
    return verdicts[0].counterexample


# Declared functions

WORLD = """memref.global @open : memref<2xi16> = dense<0>
memref.global "private" @own : memref<2xi16> = dense<0>
func.func private @tick()
func.func private @get() -> memref<2xi16>
func.func private @use(memref<2xi16>)"""
BUFFERS = {
    "a public global": ("%m = memref.get_global @open : memref<2xi16>", True),
    "the caller's buffer": ("%m = memref.cast %given : memref<2xi16> to memref<2xi16>", True),
    "a buffer that was handed out": (
        "%m = memref.alloca() : memref<2xi16>\ncall @use(%m) : (memref<2xi16>) -> ()",
        True,
    ),
    "a buffer that came from outside": ("%m = call @get() : () -> memref<2xi16>", True),
    "a private global": ("%m = memref.get_global @own : memref<2xi16>", False),
    "a local buffer": ("%m = memref.alloca() : memref<2xi16>", False),
}
TICK, STORE = "func.call @tick() : () -> ()\n", "memref.store %x, %m[%c1] : memref<2xi16>\n"
LOAD = "%r = memref.load %m[%c1] : memref<2xi16>\n"


@pytest.mark.parametrize("name", BUFFERS)
def test_a_declared_function_reads_and_writes_just_what_it_can_reach(name):
    start, is_reached = BUFFERS[name]
    rest = "%x: i16, %given: memref<2xi16>", "i16", WORLD
    right = f"{start}\n{STORE}{TICK}{LOAD}"
    assert bool(found(right, f"{start}\n{TICK}{STORE}{LOAD}", *rest)) == is_reached
    assert bool(found(right, f"{start}\n{STORE}{LOAD}{TICK}", *rest)) == is_reached
    assert not found(right, f"%unused = arith.addi %x, %x : i16\n{right}", *rest)


def test_a_declared_function_may_write_the_buffer_that_it_is_given():
    start, use = f"%m = memref.alloc() : memref<2xi16>\n{STORE}", "call @use(%m) : (memref<2xi16>) -> ()\n"
    case = found(start + use + LOAD, start + LOAD + use, "%x: i16", "i16", WORLD)
    assert "call 1, to @use, overwrote" in repr(case)


@pytest.mark.parametrize("type", ["i1", "i8", "index", "f16", "f64", "tensor<2x3xf32>", "memref<?xi32>"])
@pytest.mark.parametrize("other", ["f", "g"])
def test_each_call_returns_other_values(type, other):
    head = f"func.func private @f() -> {type}\nfunc.func private @g() -> {type}"
    calls = f"%a = call @f() : () -> {type}\n%b = call @{other}() : () -> {type}\n%t = arith.constant true\n"
    first, second = (f"{calls}%r = arith.select %t, {order} : {type}" for order in ("%a, %b", "%b, %a"))
    assert "call 2" in repr(found(first, second, "", type, head))
    assert not found(first, first, "", type, head)


def test_the_results_of_one_call_differ_and_take_edge_values():
    head, call = "func.func private @f() -> (i32, i32)", "%a, %b = call @f() : () -> (i32, i32)\n"
    assert found(
        call + "%r = arith.subi %a, %b : i32", call + "%r = arith.subi %b, %a : i32", "", "i32", head
    )
    assert not found(
        call + "%r = arith.addi %a, %b : i32", call + "%r = arith.addi %b, %a : i32", "", "i32", head
    )
    below = call + "%k = arith.constant 5000 : i32\n%r = arith.cmpi slt, %a, %k : i32"
    assert found(below, below.replace("slt", "sle"), "", "i1", head)


def test_a_declared_function_cannot_write_a_tensor_but_may_write_its_buffer():
    body = """call @use(%t) : (tensor<4xf32>) -> ()
      call @tick() : () -> ()
      %r = tensor.extract %t[%c1] : tensor<4xf32>"""
    head = "func.func private @use(tensor<4xf32>)\nfunc.func private @tick()"
    module = program(body, "%t: tensor<4xf32>", "f32", head)
    assert mlirlab.check(module, mlirlab.bufferize(module).module).ok
    uses = [copy.use for copy in mlirlab.analyze(module).copies]
    assert not mlirlab.check(module, mlirlab.bufferize(module, force=uses).module).ok


def test_threads_may_call_in_any_order():
    body = """scf.forall (%i) in (3) {
        %x = func.call @f(%i) : (index) -> f32
        memref.store %x, %m[%i] : memref<3xf32>
      }"""
    assert not found(body, body, "%m: memref<3xf32>", "", "func.func private @f(index) -> f32")


def test_a_private_global_counts_only_if_a_later_call_can_read_it():
    get, rest = "%m = memref.get_global @own : memref<2xi16>\n", ("%x: i16", "i16", WORLD)
    same = "%r = arith.andi %x, %x : i16"
    assert not found(get + STORE + same, same, *rest)
    assert not found(get + STORE + LOAD, same, *rest)
    assert found(get + LOAD + STORE, get + LOAD, *rest).output == "@own"
    reader = f"{WORLD}\nfunc.func @peek(%c1: index) -> i16 {{\n{get}{LOAD}return %r : i16 }}"
    assert found(get + STORE + same, same, "%x: i16", "i16", reader).output == "@own"


# Zeros, long inputs and edge values


@pytest.mark.parametrize("op", ["arith.divui", "arith.remsi"])
@pytest.mark.parametrize(
    ("parameters", "start"),
    [
        ("%d: i64, %n: index, %step: index", ""),
        ("%d: i64, %t: tensor<?xf32>, %step: index", "%n = tensor.dim %t, %c0 : tensor<?xf32>"),
        ("%m: memref<i64>, %n: index, %step: index", "%d = memref.load %m[] : memref<i64>"),
    ],
)
def test_a_division_is_not_safe_before_a_loop_that_may_never_run(op, parameters, start):
    loop = f"""{start}
      BEFORE
      %r = scf.for %i = %c0 to %n step %step iter_args(%sum = %a) -> i64 {{
        INSIDE
        %next = arith.addi %sum, %q : i64
        scf.yield %next : i64
      }}"""

    def placed(line):
        inside = loop.replace("INSIDE", line).replace("BEFORE", "")
        return inside, loop.replace("BEFORE", line).replace("INSIDE", ""), f"%a: i64, {parameters}", "i64"

    assert found(*placed(f"%q = {op} %a, %d : i64")).kind == "error"
    assert not found(*placed("%q = arith.muli %a, %d : i64"))


@pytest.mark.parametrize(("type", "cast", "size"), [("i8", "", 128), ("i8", "ui", 256), ("i16", "", 32768)])
def test_a_size_grows_past_the_range_of_a_narrow_integer(type, cast, size):
    whole = "%r = tensor.dim %t, %c1 : tensor<?x?xf32>"
    narrow = f"""{whole.replace("%r", "%n")}
      %small = arith.index_cast{cast} %n : index to {type}
      %r = arith.index_cast{cast} %small : {type} to index"""
    assert found(whole, narrow, "%t: tensor<?x?xf32>", "index").arguments[0].shape == (1, size)


@pytest.mark.parametrize("type", ["i8", "i16"])
def test_a_count_of_rounds_grows_past_the_range_of_a_narrow_integer(type):
    counts = """%zero = arith.constant 0 : TYPE
      %one = arith.constant 1 : TYPE
      %s = scf.for %i = %c0 to %n step %c1 iter_args(%count = %zero) -> TYPE {
        %next = arith.addi %count, %one : TYPE
        scf.yield %next : TYPE
      }
      %r = arith.extsi %s : TYPE to i64"""
    wide, narrow = (program(counts.replace("TYPE", each), "%n: index", "i64") for each in ("i32", type))
    assert not mlirlab.check(wide, narrow).ok


def test_a_size_past_32_bits_is_out_of_reach_and_the_verdict_says_so():
    whole = "%r = tensor.dim %t, %c0 : tensor<?xf32>"
    narrow = f"""{whole.replace("%r", "%n")}
      %small = arith.index_cast %n : index to i32
      %r = arith.index_cast %small : i32 to index"""
    verdict = mlirlab.check(*(program(body, "%t: tensor<?xf32>", "index") for body in (whole, narrow)))
    assert "a size of 2,147,483,649 or more passes the search's limit" in repr(verdict)


def test_edge_values_are_tried_though_both_programs_have_the_same_ops():
    chooses = "%p = arith.cmpf olt, %x, %y : f32\n%r = arith.select %p, %x, %y : f32"
    swapped = "%p = arith.cmpf olt, %y, %x : f32\n%r = arith.select %p, %y, %x : f32"
    assert found(chooses, swapped, "%x: f32, %y: f32", "f32")
    loads = "%x = memref.load %m[%c0] : memref<2xf32>\n%y = memref.load %m[%c1] : memref<2xf32>\n"
    assert found(loads + chooses, loads + swapped, "%m: memref<2xf32>", "f32")


# Strides


@pytest.mark.parametrize(
    ("shape", "layout", "assumed"),
    [
        ("3x4", "[?, ?], offset: ?", "[?, 1], offset: ?"),
        ("3x4", "[?, 1]", "[4, 1]"),
        ("?x?", "[?, 1], offset: ?", "[?, 1]"),
        ("2x2x2", "[?, 2, 1]", "[4, 2, 1]"),
    ],
)
def test_a_layout_may_have_any_strides_and_offset_that_its_type_allows(shape, layout, assumed):
    given, promised = (f"memref<{shape}xi8, strided<{each}>>" for each in (layout, assumed))
    index = ", ".join(["%c1"] * len(shape.split("x")))

    def through(type):
        return f"%v = memref.cast %m : {given} to {type}\n%r = memref.load %v[{index}] : {type}"

    assert "has the strides" in repr(found(through(given), through(promised), f"%m: {given}", "i8"))
    assert not found(through(promised), through(given), f"%m: {given}", "i8")


# Floats


@pytest.mark.parametrize(
    ("type", "large", "scale"),
    [
        ("f16", "6.0e4", "1.5"),
        ("f32", "-1.0e30", "1.001"),
        ("f64", "1.0e90", "1.0000001"),
        ("f32", "1.0", "1.0e-20"),
    ],
)
def test_large_elements_do_not_widen_the_tolerance_of_a_small_one(type, large, scale):
    def scaled(factor):
        return f"""%k = arith.constant dense<[{large}, {large}, 0.0]> : tensor<3x{type}>
          %s = arith.constant dense<[0.0, 0.0, {factor}]> : tensor<3x{type}>
          %m = arith.mulf %t, %s : tensor<3x{type}>
          %r = arith.addf %m, %k : tensor<3x{type}>"""

    other = "2.0e-20" if large == "1.0" else "1.0"
    assert found(scaled(scale), scaled(other), f"%t: tensor<3x{type}>", f"tensor<3x{type}>").elements == [
        (2,)
    ]


def summed(type, held, size, index="%i"):
    widen, narrow = (f"arith.extf %x : {type} to {held}", f"arith.truncf %s : {held} to {type}")
    if type == held:
        widen, narrow = f"arith.bitcast %x : {type} to {type}", f"arith.bitcast %s : {type} to {type}"
    return f"""%zero = arith.constant 0.0 : {held}
      %n = tensor.dim %t, %c0 : tensor<{size}x{type}>
      %last = arith.subi %n, %c1 : index
      %s = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> {held} {{
        %back = arith.subi %last, %i : index
        %x = tensor.extract %t[{index}] : tensor<{size}x{type}>
        %y = {widen}
        %next = arith.addf %sum, %y : {held}
        scf.yield %next : {held}
      }}
      %r = {narrow}"""


@pytest.mark.parametrize(("type", "size"), [("bf16", "600"), ("bf16", "?"), ("f16", "?")])
def test_a_narrower_accumulator_is_a_difference_and_another_order_is_none(type, size):
    rest = f"%t: tensor<{size}x{type}>", type
    assert found(summed(type, "f32", size), summed(type, type, size), *rest)
    assert not found(summed(type, type, size), summed(type, type, size, "%back"), *rest)


def test_a_narrower_accumulator_of_a_matmul_is_a_difference():
    def product(held):
        return f"""%zero = arith.constant dense<0.0> : tensor<2x2x{held}>
          %p = linalg.matmul ins(%a, %b : tensor<2x900xbf16>, tensor<900x2xbf16>)
                 outs(%zero : tensor<2x2x{held}>) -> tensor<2x2x{held}>
          %r = arith.extf %p : tensor<2x2x{held}> to tensor<2x2xf64>"""

    rest = "%a: tensor<2x900xbf16>, %b: tensor<900x2xbf16>", "tensor<2x2xf64>"
    assert found(product("f32"), product("bf16"), *rest)


@pytest.mark.parametrize("op", ["addf", "mulf", "divf"])
def test_one_op_in_a_narrower_type_rounds_just_as_the_cast_did(op):
    wide = f"""%a = arith.extf %x : f16 to f32
      %b = arith.extf %y : f16 to f32
      %s = arith.{op} %a, %b : f32
      %r = arith.truncf %s : f32 to f16"""
    narrow = f"%r = arith.{op} %x, %y : f16"
    assert not found(wide, narrow, "%x: f16, %y: f16", "f16")
    assert not found(narrow, wide, "%x: f16, %y: f16", "f16")


# Races


def by_threads(value, type="i32"):
    return f"scf.forall (%i) in (3) {{\n{value}\nmemref.store %v, %m[] : memref<{type}>\n}}"


def test_threads_that_store_the_same_value_get_a_note_and_a_wrong_value_comes_first():
    parameters, once = "%m: memref<f32>, %x: f32", "memref.store %x, %m[] : memref<f32>"
    same = by_threads("%v = arith.maximumf %x, %x : f32", "f32")
    verdict = mlirlab.check(program(once, parameters), program(same, parameters))
    assert verdict.ok
    assert "all of them store the same value" in repr(verdict)
    case = found(once, same.replace("maximumf", "addf"), parameters)
    assert (case.kind, case.race) == ("difference", None)


def test_a_wrong_value_is_shown_before_the_race_that_may_be_its_cause():
    case = found(
        "memref.store %c1, %m[] : memref<index>",
        by_threads("%v = arith.addi %i, %c0 : index", "index"),
        "%m: memref<index>",
    )
    assert (case.kind, case.actual, case.race.element) == ("difference", 2, ())
    assert "expected 1, got 2" in repr(case)
    assert "also has a race" in repr(case)


def test_threads_that_add_the_same_number_do_race():
    adds = "%old = memref.load %m[] : memref<i32>\n%v = arith.addi %old, %x : i32"
    in_turn = f"affine.for %i = 0 to 3 {{\n{adds}\nmemref.store %v, %m[] : memref<i32>\n}}"
    assert found(in_turn, by_threads(adds), "%m: memref<i32>, %x: i32").kind == "race"
