"""Shrunk from the random programs: where MLIR 22 miscompiles, and where its reasoning is unexpected."""

import pytest

import mlirlab
from support.corpus import FILES
from support.differential import OPTIONS, compare

HAZARDS = [name for name in FILES if name.startswith("analysis/hazards")]
LOOPS = {
    "no round": ("scf.for %i = %c0 to %c0 step %c1", "%i", False),
    "no round, by arithmetic": ("scf.for %i = %n to %n step %c1", "%i", False),
    "no thread": ("scf.forall (%i) in (0)", "%i", False),
    "one round": ("scf.for %i = %c1 to %c2 step %c1", "1", True),
    "one long step": ("scf.for %i = %c0 to %c2 step %c2", "0", True),
    "one thread": ("scf.forall (%i) in (1)", "0", True),
    "at most one round": ("scf.for %k = %c0 to %c2 step %c1 { scf.for %i = %c0 to %k step %c1", "0", True),
    "two rounds": ("scf.for %i = %c0 to %c2 step %c1", "0", False),
}


@pytest.mark.parametrize("name", HAZARDS)
def test_release_22_miscompiles_as_mlir_does_and_warns(name, mlir_opt):
    text = FILES[name].read_text()
    module, expected = mlirlab.parse(text), text.partition("\n")[0].removeprefix("// Warns: ")
    assert any(expected in warning.message for warning in mlirlab.bufferize(module, 22, **OPTIONS).warnings)
    assert compare(module, mlir_opt()) == "warned"


READ, WRITE = "%old = tensor.extract %t[%i] : !t", "%new = tensor.insert %x into %t[%i] : !t"
BLOCKS = {
    "write, then read in one later block": (["cf.br ^a", "^a:", WRITE, READ], True),
    "write, then read in two later blocks": (["cf.br ^a", "^a:", WRITE, "cf.br ^b", "^b:", READ], True),
    "read, then write, round a loop": (
        ["cf.br ^a", "^a:", READ, WRITE, "cf.cond_br %p, ^a, ^b", "^b:"],
        True,
    ),
    "the read is far away": (
        ["cf.br ^a", "^a:", WRITE, *[f"%n{k} = tensor.extract %new[%i] : !t" for k in range(99)], READ],
        True,
    ),
    "read, then write": (["cf.br ^a", "^a:", READ, WRITE], False),
    "on two branches": (["cf.cond_br %p, ^a, ^b", "^a:", WRITE, "return", "^b:", READ], False),
    "the write is never reached": (["cf.br ^b", "^a:", WRITE, "cf.br ^b", "^b:", READ], False),
}


@pytest.mark.parametrize("name", BLOCKS)
def test_a_write_from_another_block_is_reported_only_if_it_reaches_the_read(name):
    lines, hurts = BLOCKS[name]
    header = "!t = tensor<4xf32> func.func @f(%t: !t, %x: f32, %i: index, %p: i1) {"
    result = mlirlab.bufferize(mlirlab.parse("\n".join([header, *lines, "return }"])), 22)
    assert not result.evidence.copies
    assert ["outside a block" in warning.message for warning in result.warnings] == [True] * hurts


def test_a_write_that_an_unsound_rule_cleared_is_not_called_harmless():
    analysis = mlirlab.analyze(mlirlab.parse(FILES["analysis/hazards/another-block.mlir"].read_text()), 22)
    (write,) = (use for use in analysis.by_use if analysis.state.writes(use))
    assert analysis.why(write).startswith("in place, although a read may be hurt")


def test_a_result_that_is_a_block_argument_counts_as_a_definition(mlir_opt):
    module = mlirlab.parse("""!t = tensor<4xf32>
    func.func @f(%t: !t, %x: f32, %i: index) -> (!t, !t) {
      %r = scf.execute_region -> !t {
        cf.br ^next(%t : !t)
      ^next(%u: !t):
        scf.yield %u : !t
      }
      %new = tensor.insert %x into %r[%i] : !t
      return %new, %r : !t, !t }""")
    assert len(mlirlab.analyze(module).copies) == 1
    assert compare(module, mlir_opt()) == "same"


@pytest.mark.parametrize("new", ["tensor.empty", "bufferization.alloc_tensor"])
def test_a_privatized_scratch_tensor_is_not_kept_for_its_dynamic_size(new, mlir_opt):
    module = mlirlab.parse(f"""func.func @f(%t: tensor<?xf32>, %x: f32) {{
      %c0 = arith.constant 0 : index
      %n = tensor.dim %t, %c0 : tensor<?xf32>
      %scratch = {new}(%n) : tensor<?xf32>
      scf.forall (%i) in (4) {{
        %filled = linalg.fill ins(%x : f32) outs(%scratch : tensor<?xf32>) -> tensor<?xf32>
        %first = tensor.extract %filled[%c0] : tensor<?xf32>
      }}
      return }}""")
    assert [item.is_copy for item in mlirlab.account(module).items] == [False]
    assert compare(module, mlir_opt()) == "same"


def test_a_write_that_must_be_in_place_is_refused_where_mlir_refuses_it(mlir_opt):
    module = mlirlab.parse("""!t = tensor<4xf32>
    func.func @f(%a: !t, %b: !t, %p: i1) -> !t {
      %moved = bufferization.materialize_in_destination %b in %a : (!t, !t) -> !t
      %either = arith.select %p, %moved, %b : !t
      return %either : !t }""")
    with pytest.raises(mlirlab.Error, match=r"'arith\.select' op .* cannot avoid RaW conflict"):
        mlirlab.bufferize(module)
    assert compare(module, mlir_opt()) == "refused"


def test_branches_stay_on_tensors_if_function_boundaries_do(mlir_opt):
    module = mlirlab.parse("""!t = tensor<4xf32>
    func.func @f(%t: !t, %x: f32, %p: i1) -> !t {
      %filled = linalg.fill ins(%x : f32) outs(%t : !t) -> !t
      cf.cond_br %p, ^next(%t : !t), ^next(%filled : !t)
    ^next(%u: !t):
      return %u : !t }""")
    assert compare(module, mlir_opt(), bufferize_function_boundaries=False) == "same"


@pytest.mark.parametrize("name", LOOPS)
def test_slices_match_by_what_the_bounds_say_of_a_counter(name, mlir_opt):
    loop, offset, match = LOOPS[name]
    constants = "\n".join(f"%c{n} = arith.constant {n} : index" for n in range(3))
    module = mlirlab.parse(f"""func.func @f(%t: tensor<8xf32>, %x: f32, %n: index) {{
      {constants}
      {loop} {{
        %e = bufferization.alloc_tensor() copy(%t) : tensor<8xf32>
        %s = tensor.extract_slice %e[%i] [4] [1] : tensor<8xf32> to tensor<4xf32>
        %f = linalg.fill ins(%x : f32) outs(%s : tensor<4xf32>) -> tensor<4xf32>
        %r = tensor.insert_slice %f into %e[{offset}] [4] [1] : tensor<4xf32> into tensor<8xf32>
      {"}" * loop.count("scf.")}
      return }}""")
    assert bool(mlirlab.analyze(module).copies) != match
    assert compare(module, mlir_opt()) == "same"


def test_where_mlir_makes_invalid_ir_we_give_the_right_results(mlir_opt):
    module = mlirlab.parse("""
    func.func private @there_and_back(%t: tensor<4xf32>) -> tensor<4xf32> {
      %any = tensor.cast %t : tensor<4xf32> to tensor<?xf32>
      %four = tensor.cast %any : tensor<?xf32> to tensor<4xf32>
      return %four : tensor<4xf32>
    }
    func.func @main(%t: tensor<4xf32>, %x: f32, %i: index) -> (tensor<4xf32>, tensor<4xf32>) {
      %old = call @there_and_back(%t) : (tensor<4xf32>) -> tensor<4xf32>
      %new = tensor.insert %x into %old[%i] : tensor<4xf32>
      return %new, %old : tensor<4xf32>, tensor<4xf32>
    }""")
    assert compare(module, mlir_opt()) == "no output"


def test_a_shared_output_that_conflicts_is_not_copied_and_we_warn(mlir_opt):
    module = mlirlab.parse("""func.func @f(%t: tensor<4xf32>, %p: i1, %x: tensor<1xf32>) -> tensor<4xf32> {
      %k = arith.constant dense<1.0> : tensor<4xf32>
      %r = scf.forall (%i) in (4) shared_outs(%o = %t) -> tensor<4xf32> {
        %m = scf.if %p -> tensor<4xf32> { scf.yield %o : tensor<4xf32> } else { scf.yield %k : tensor<4xf32> }
        scf.forall.in_parallel {
          tensor.parallel_insert_slice %x into %o[%i] [1] [1] : tensor<1xf32> into tensor<4xf32>
        }
      }
      return %r : tensor<4xf32> }""")
    assert any(
        "we make no copy here" in warning.message for warning in mlirlab.bufferize(module, 22).warnings
    )
    assert compare(module, mlir_opt()) == "same"


def test_a_block_argument_of_an_execute_region_may_be_written(mlir_opt):
    module = mlirlab.parse("""func.func @f(%t: tensor<4xf32>, %x: f32, %i: index) -> tensor<4xf32> {
      %r = scf.execute_region -> tensor<4xf32> {
        cf.br ^next(%t : tensor<4xf32>)
      ^next(%u: tensor<4xf32>):
        %v = tensor.insert %x into %u[%i] : tensor<4xf32>
        scf.yield %v : tensor<4xf32>
      }
      return %r : tensor<4xf32> }""")
    assert not mlirlab.analyze(module).copies
    assert compare(module, mlir_opt()) == "same"


def test_an_operand_that_only_may_be_returned_counts_as_the_result(mlir_opt):
    module = mlirlab.parse("""!t = tensor<4xf32>
    func.func private @first(%a: !t, %b: !t, %p: i1) -> !t {
      %either = arith.select %p, %a, %b : !t
      return %a : !t
    }
    func.func @main(%a: !t, %b: !t, %p: i1) -> !t {
      %r = call @first(%a, %b, %p) : (!t, !t, i1) -> !t
      %e = linalg.exp ins(%r : !t) outs(%b : !t) -> !t
      return %e : !t
    }""")
    assert compare(module, mlir_opt()) == "same"
