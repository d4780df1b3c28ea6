"""A scene's listing is the program without its types. With them put back, it computes the same."""

import re

import numpy as np
import pytest

import mlirlab
from mlirlab.ir import Trait
from mlirlab.scene.listing import summary
from mlirlab.syntax.printer import Printer
from mlirlab.tools.check.inputs import make_call
from mlirlab.tools.random_programs.mixed import mixed_program
from mlirlab.tools.random_programs.tensors import tensor_program
from mlirlab.tools.random_programs.varied import varied_program
from support.corpus import FILES

PARAMETERS = r"<(?:->|[^<>]|<(?:->|[^<>])*>)*>"
TYPE = rf"(?:(?:tensor|memref|vector|complex|![\w.]+){PARAMETERS}|![\w.]+|index|[su]?i\d+|b?f\d+)"
TYPES = rf"(?:{TYPE}|\((?:{TYPE}(?:, {TYPE})*)?\))"
LEFT_OUT = "|".join(
    [
        rf"\s*(?::|->) {TYPES}(?:(?:,| to| into| ->) {TYPES})*",
        r"%\S+ = arith.constant (?!dense).*\n",
        r"(?<=  )(?:return|[\w.]+\.(?:terminator|yield))\n",
        r" \{\n(?! *indexing_maps)",
        r"(?<=  )\}",
    ]
)
"""Types, scalar constants, terminators with nothing to say, and the braces of regions."""
ATTRIBUTES = r"\{(?!indexing_maps)[^{}\n]*\}"
WORD = ATTRIBUTES + r"|affine\.(?:apply|min|max) .*|%[\w#]+(?::\d+)?|-?\d[\w.]*(?:(?<=e)[-+]\d+)?|[\w.]+|\S"


def listed(function):
    return [line for line, _ in summary(function)]


def with_types_put_back(function):
    """The function's text, in which every word of the body is the listing's, unless it is `LEFT_OUT`."""
    head, _, body = Printer(function).op(function).partition("\n")
    body = re.sub(r"(?m)^", "  ", body)
    words = iter(re.findall(WORD, "\n".join(listed(function))))
    constants, types = [], {}

    def constant(literal, type):
        constants.append(f"%k_{len(constants)} = arith.constant {literal}" + f" : {type}" * (type != "i1"))
        return f"%k_{len(constants) - 1}"

    def put_back(match):
        if match["gap"]:
            if defined := re.match(r"(%\S+) = arith.constant .*?(?: : (\w+))?\n", match[0]):
                types[defined[1]] = defined[2] or "i1"
                return ""
            return match[0]
        word = next(words)
        if formula := re.match(r"(affine\.(?:apply|min|max)) (\(.*\))", word):
            values = list(dict.fromkeys(re.findall(r"%[\w#]+", word)))
            results = re.sub(r"%[\w#]+", lambda name: f"s{values.index(name[0])}", formula[2])
            symbols = ", ".join(f"s{number}" for number in range(len(values)))
            map = f"affine_map<()[{symbols}] -> {results.replace('symbol', '')}>"
            return f"{formula[1]} {map}()[{', '.join(values)}]"
        return constant(word, types[match[0]]) if match[0][0] == "%" != word[0] else word

    body = re.sub(rf"(?P<gap>{LEFT_OUT})|{WORD}", put_back, body)
    assert list(words) == []
    return "\n".join([head, *constants, body])


def outputs(module, call):
    arguments = [np.array(argument) for argument in call.arguments]
    return [*mlirlab.run(module, call.function, *arguments), *arguments]


def assert_same_meaning(module):
    functions = [with_types_put_back(op) if op.blocks else str(op) for op in module.body.ops]
    call = make_call(module)
    np.testing.assert_equal(outputs(mlirlab.parse("\n".join(functions)), call), outputs(module, call))


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("generate", [tensor_program, mixed_program, lambda seed: varied_program(seed)[0]])
def test_a_random_program_is_listed_as_what_it_computes(generate, seed):
    module = mlirlab.parse(generate(seed))
    assert_same_meaning(module)
    if seed % 3 == 0:
        assert_same_meaning(mlirlab.bufferize(module, allow_return_allocs_from_loops=True).module)


KERNEL = """
func.func @main(%a: memref<8xf32>) {
  %one = arith.constant 1 : index
  %half = arith.constant 5.000000e-01 : f32
  scf.forall (%i) = (0) to (8) step (4) {
    %end = affine.min affine_map<(d0, d1) -> (d0 * 2 + d1, 7)>(%i, %one)
    affine.for %k = 0 to 3 step 2 {
      %x = affine.load %a[%k * 2 + 1] : memref<8xf32>
      %small = arith.cmpf olt, %x, %half : f32
      %y = scf.if %small -> f32 {
        scf.yield %half : f32
      } else {
        scf.yield %x : f32
      }
      memref.store %y, %a[%end] : memref<8xf32>
    }
  }
  return
}"""


def test_steps_subscripts_predicates_and_bodies_are_all_there():
    module = mlirlab.parse(KERNEL)
    assert listed(module.body.first) == [
        "scf.forall (%i) = (0) to (8) step (4)",
        "  %end = affine.min (%i * 2 + 1, 7)",
        "  affine.for %k = 0 to 3 step 2",
        "    %x = affine.load %a[%k * 2 + 1]",
        "    %small = arith.cmpf olt, %x, 0.5",
        "    %y = scf.if %small",
        "      scf.yield 0.5",
        "    else",
        "      scf.yield %x",
        "    memref.store %y, %a[%end]",
    ]
    assert_same_meaning(module)


def test_blocks_and_unknown_ops_are_listed():
    text = """func.func @main(%x: i32) {
      %y = "my.op"(%x) ({ ^bb0(%z: i32): "my.end"(%z) : (i32) -> () }) {note = "a : f32\\00"} : (i32) -> i32
      cf.br ^next(%y : i32)
    ^next(%w: i32):
      return
    }"""
    assert listed(mlirlab.parse(text).body.first) == [
        '%y = "my.op"(%x) (',
        "^bb0(%z):",
        '  "my.end"(%z)',
        ') {note = "a : f32\\00"}',
        "cf.br ^next(%y)",
        "^next(%w):",
        "return",
    ]


@pytest.mark.parametrize("name", FILES)
def test_no_form_shows_a_type_or_loses_an_operand(name):
    for piece in FILES[name].read_text().split("// -----\n"):
        if "expected-error" in piece:
            continue
        module = mlirlab.parse(piece)
        for function in (op for op in module.walk() if op.name == "func.func"):
            texts = {}
            for line, op in summary(function):
                texts[op] = texts.get(op, "") + line
            for op, text in texts.items():
                words = re.sub(r'"[^"]*"|\{.*\}', "", text)
                assert not re.search(rf"(?::|->) \(?{TYPE}(?!\w)", words), text
                named = [
                    use for use in op.operands if not (use.producer and use.producer.has(Trait.CONSTANT))
                ]
                assert all(repr(value).partition("#")[0] in text for value in named), text
