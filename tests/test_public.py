"""The public surface. A program written against it must keep working, so this table may only grow."""

import inspect

import pytest

import mlirlab

SIGNATURES = {
    "Error": "message span notes",
    "Schedule": "order interleave seed turns stop delay",
    "account": "module release options",
    "add_attribution": "module space type name kernel",
    "analyze": "module release force rules options",
    "apply_script": "module release entry_point",
    "bisect": "module dumps function inputs seed",
    "bufferize": "module release options",
    "canonicalize": "module",
    "capture": "module",
    "check": "before after function inputs seed",
    "check_pass": "a_pass programs seed",
    "cse": "module",
    "dominance": "module",
    "draw": "module view options",
    "fix": "module release options",
    "fuse": "module target sizes interchange producers parallel release rewire",
    "fuse_into": "module producers loop",
    "map_to_gpu": "module",
    "outline": "module release sink",
    "parse": "text name",
    "pattern": "op_names",
    "races": "module function arguments",
    "release": "which",
    "rewrite": "module patterns",
    "run": "module function arguments schedule reference",
    "stage": "module buffers",
    "tile": "module target sizes interchange release rewire",
    "tile_forall": "module target sizes threads mapping",
    "verify": "module",
    "what_if": "analysis uses",
}
TAKE_A_MODULE = [
    name for name, parameters in SIGNATURES.items() if parameters.startswith(("module", "before"))
]


def test_every_public_name_is_listed():
    assert {*SIGNATURES, "limits", "queries"} == set(mlirlab.__all__)


@pytest.mark.parametrize("name", SIGNATURES)
def test_the_parameters_keep_their_names_and_order(name):
    promised = SIGNATURES[name].split()
    assert [
        each for each in inspect.signature(getattr(mlirlab, name)).parameters if each in promised
    ] == promised


@pytest.mark.parametrize("name", TAKE_A_MODULE)
def test_text_in_place_of_a_module_is_named(name):
    parameters = inspect.signature(getattr(mlirlab, name)).parameters.values()
    needed = [
        each for each in parameters if each.default is each.empty and each.kind is each.POSITIONAL_OR_KEYWORD
    ]
    extra = {"sizes": [1]} if name == "tile_forall" else {}
    with pytest.raises(mlirlab.Error, match="expected a module"):
        getattr(mlirlab, name)(*["text"] * len(needed), **extra)
