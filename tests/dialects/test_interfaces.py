"""Passes ask interfaces, so a learner's rows count from the start."""

import subprocess
import sys

import pytest

import mlirlab

OVERRIDE = '''
import mlirlab
from mlirlab.interfaces.bufferizable import BufferizableOpInterface, bufferizable

@bufferizable("tensor.extract")
class Blind(BufferizableOpInterface):
    def reads(self, use, state):
        return False

module = mlirlab.parse("""func.func @f(%t: tensor<4xf32>, %x: f32, %i: index) -> (tensor<4xf32>, f32) {
  %new = tensor.insert %x into %t[%i] : tensor<4xf32>
  %old = tensor.extract %t[%i] : tensor<4xf32>
  return %new, %old : tensor<4xf32>, f32 }""")
print(len(mlirlab.analyze(module).copies))
'''


def python(script):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout


def test_the_first_analysis_honours_an_override():
    assert python(OVERRIDE) == "0\n"


@pytest.mark.parametrize("first", ["arith.meaning", "memref.meaning", "tensor.buffers"])
def test_any_file_of_rows_can_be_imported_first(first):
    script = f"""import mlirlab.dialects.{first}
from mlirlab.runtime.machine import MEANING
print("index.add" in MEANING.table)"""
    assert python(script) == "True\n"


def test_threads_that_count_backwards_write_all_of_the_output():
    module = mlirlab.parse("""!t = tensor<4xf32>
    func.func @main(%x: f32, %out: !t) -> !t {
      %c3 = arith.constant 3 : index
      %init = linalg.fill ins(%x : f32) outs(%out : !t) -> !t
      %r = scf.forall (%i) in (4) shared_outs(%o = %init) -> !t {
        %j = arith.subi %c3, %i : index
        %old = tensor.extract_slice %o[%j] [1] [1] : !t to tensor<1xf32>
        %new = linalg.exp ins(%old : tensor<1xf32>) outs(%old : tensor<1xf32>) -> tensor<1xf32>
        scf.forall.in_parallel {
          tensor.parallel_insert_slice %new into %o[%j] [1] [1] : tensor<1xf32> into !t
        }
      }
      return %r : !t }""")
    result = mlirlab.fuse_into(module, "%init", "%r")
    assert result.warnings == ()
    assert mlirlab.check(module, result.module).ok


TOY_OPS = '''
import mlirlab
from mlirlab.interfaces.bufferizable import Alias, BufferizableOpInterface, Destination, bufferizable
from mlirlab.interfaces.ods import RANKED_TENSOR, define
from mlirlab.interfaces.ops import DESTINATIONS, LOOP, LoopLike
from mlirlab.interfaces.subsets import EXTRACTION, INSERTION, Slice
from mlirlab.ir import Trait

FORMAT, RESULT = "attr-dict : functional-type", {"result": RANKED_TENSOR}
define("toy.head", f"$whole {FORMAT}", operands={"whole": RANKED_TENSOR}, results=RESULT)
BOTH = {"part": RANKED_TENSOR, "whole": RANKED_TENSOR}
define("toy.set_head", f"$part into $whole {FORMAT}", operands=BOTH, results=RESULT)
define("toy.thrice", "region", regions=1, traits=[Trait.RECURSIVE_EFFECTS, Trait.NO_TERMINATOR])
DESTINATIONS.register("toy.set_head")(lambda op: op.uses("whole"))
bufferizable("toy.set_head")(Destination)

@bufferizable("toy.head")
class Head(BufferizableOpInterface):
    def reads(self, use, state):
        return False
    def aliases(self, use, state):
        return [Alias(use, use.op.result, equivalent=False)]

bufferizable("toy.thrice")(BufferizableOpInterface)

slices = """func.func @f(%t: tensor<4xf32>, %x: f32) -> tensor<4xf32> {
  %head = toy.head %t : (tensor<4xf32>) -> tensor<2xf32>
  %new = linalg.fill ins(%x : f32) outs(%head : tensor<2xf32>) -> tensor<2xf32>
  %all = toy.set_head %new into %t : (tensor<2xf32>, tensor<4xf32>) -> tensor<4xf32>
  return %all : tensor<4xf32> }"""
print(len(mlirlab.analyze(mlirlab.parse(slices)).copies))
EXTRACTION.register("toy.head")(lambda op: Slice([0], [2], [1]))
INSERTION.register("toy.set_head")(lambda op: Slice([0], [2], [1]))
print(len(mlirlab.analyze(mlirlab.parse(slices)).copies))

LOOP.register("toy.thrice")(lambda op: LoopLike(op, [], [0], [3], [1], [], parallel=False))
loop = """func.func @f(%from: memref<4xf32>, %to: memref<4xf32>) {
  toy.thrice { memref.copy %from, %to : memref<4xf32> to memref<4xf32> }
  return }"""
print(*[copy.runs.number for copy in mlirlab.account(mlirlab.parse(loop)).copies])
'''


def test_a_new_slice_op_or_loop_needs_only_its_own_rows():
    """The fill needs a copy until the ops say which slice they mean, and the account counts the rounds."""
    assert python(TOY_OPS).split() == ["1", "0", "3"]


@pytest.mark.parametrize("around", ["{}", "module {{ module @inner {{ {} }} }}"])
def test_an_insert_directly_in_a_module_gets_its_cast_beside_it(around):
    text = """%tile, %whole = "test.make"() : () -> (tensor<?xf32>, tensor<8xf32>)
    %c4 = arith.constant 4 : index
    %new = tensor.insert_slice %tile into %whole[0] [%c4] [1] : tensor<?xf32> into tensor<8xf32>
    "test.use"(%new) : (tensor<8xf32>) -> ()"""
    module = mlirlab.canonicalize(mlirlab.parse(around.format(text))).module
    (insert,) = (op for op in module.walk() if op.name == "tensor.insert_slice")
    assert insert.previous.name == "tensor.cast"
