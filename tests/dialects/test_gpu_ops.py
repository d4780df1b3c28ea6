"""The syntax and the verifier of the GPU ops, against real MLIR."""

import sys

import numpy as np
import pytest

import mlirlab
from mlirlab.cli.main import main
from mlirlab.dialects.gpu.launch import arguments_of, launches
from mlirlab.ir import F32, MemRefType
from support.kernels import as_printed, host, kernel, launch, real

WORKGROUP, PRIVATE, GLOBAL = (
    f"memref<4xf32, #gpu.address_space<{space}>>" for space in ("workgroup", "private", "global")
)


def generic(arguments=12, extra="", attrs=""):
    ids = ", ".join(f"%a{number}: index" for number in range(arguments))
    return host(
        f""""gpu.launch"(%n, %n, %n, %n, %n, %n)
            <{{operandSegmentSizes = array<i32: 0, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0>}}> ({{
          ^body({ids}{extra}): gpu.terminator
        }}) {attrs} : (index, index, index, index, index, index) -> ()"""
    )


def outlined(
    signature="(%x: index)", extras="kernel", call="@m::@k", args="args(%n : index)", body="gpu.return"
):
    start = f"gpu.launch_func {call} blocks in (%n, %c1, %c1) threads in (%c1, %n, %c1) {args}"
    return f"""module attributes {{gpu.container_module}} {{
      gpu.module @m {{ gpu.func @k{signature} {extras} {{ {body} }} }}
      {host(start)}
    }}"""


VALID = {
    "no attributions": host(launch()),
    "workgroup": host(launch("", f"workgroup(%w : {WORKGROUP})")),
    "only private": host(launch("", f"private(%p : {PRIVATE})")),
    "two of each": host(
        launch(
            "", f"workgroup(%w : {WORKGROUP}, %v : memref<i8, 3>) private(%p : {PRIVATE}, %q : memref<i1, 5>)"
        )
    ),
    "empty lists": host(launch("", "workgroup() private()")),
    "numeric spaces go unchecked": host(
        launch("", "workgroup(%w : memref<4xf32, 5>) private(%p : memref<4xf32, 3>)")
    ),
    "no space": host(launch("", "workgroup(%w : memref<4xf32>)")),
    "a dynamic size": host(launch("", "workgroup(%w : memref<?xf32, 3>)")),
    "tokens and dynamic shared memory": host(
        "%bytes = arith.constant 64 : i32\n %start = gpu.wait async",
        launch(
            "gpu.barrier",
            f"dynamic_shared_memory_size %bytes private(%p : {PRIVATE})",
            head="%end = gpu.launch async [%start]",
        ),
        "gpu.wait [%end]",
    ),
    "generic": generic(extra=f", %w: {WORKGROUP}, %p: {PRIVATE}", attrs="{workgroup_attributions = 1}"),
    "generic with no count": generic(extra=f", %p: {PRIVATE}"),
    "a kernel": outlined(extras=f"workgroup(%w : {WORKGROUP}) private(%p : {PRIVATE}) kernel"),
    "attributes of attributions": outlined(
        extras=f"workgroup(%w : {WORKGROUP} {{llvm.align = 16}}, %v : {WORKGROUP}) "
        f"private(%p : {PRIVATE} {{t.note}}) kernel"
    ),
    "ids": outlined(
        body="%a = gpu.thread_id x upper_bound 4\n %b = gpu.block_id y\n %c = gpu.block_dim z\n"
        "%d = gpu.grid_dim x\n gpu.return"
    ),
}
INVALID = {
    "a number as a buffer": (host(launch("", "workgroup(%w : f32)")), "expected memref type in attribution"),
    "a tensor": (host(launch("", "private(%p : tensor<4xf32>)")), "expected memref type in attribution"),
    "unranked": (host(launch("", "private(%p : memref<*xf32>)")), "expected memref type in attribution"),
    "private as workgroup": (host(launch("", f"workgroup(%w : {PRIVATE})")), "memory space workgroup"),
    "workgroup as private": (host(launch("", f"private(%p : {WORKGROUP})")), "memory space private"),
    "global as workgroup": (host(launch("", f"workgroup(%w : {GLOBAL})")), "memory space workgroup"),
    "private first": (host(launch("", f"private(%p : {PRIVATE}) workgroup(%w : {WORKGROUP})")), "expected"),
    "eleven arguments": (generic(11), "unexpected number of region arguments"),
    "thirteen indices": (generic(13), "expected memref type in attribution"),
    "too large a count": (
        generic(attrs="{workgroup_attributions = 1}"),
        "unexpected number of region arguments",
    ),
    "too small a count": (generic(extra=f", %w: {WORKGROUP}"), "memory space private"),
    "the wrong terminator": (host(launch(end="func.return")), "expect"),
    "a token with no name": (host(launch(head="gpu.launch async")), "needs to be named"),
    "memory size as an index": (host(launch("", "dynamic_shared_memory_size %n")), "i32"),
    "a buffer used outside": (
        host(launch("", f"private(%p : {PRIVATE})"), f"memref.dealloc %p : {PRIVATE}"),
        "undeclared",
    ),
    "a function's wrong space": (
        outlined(extras=f"private(%p : {WORKGROUP}) kernel"),
        "memory space private",
    ),
    "not a kernel": (outlined(extras=""), "missing the 'gpu.kernel' attribute"),
    "no such module": (outlined(call="@x::@k"), "is undefined"),
    "no such kernel": (outlined(call="@m::@x"), "is undefined"),
    "an operand too few": (outlined(args=""), "got 0 kernel operands but expected 1"),
    "an operand of another type": (outlined("(%x: f32)"), "type of function argument 0 does not match"),
    "a kernel with a result": (outlined("(%x: index) -> index", body="gpu.return %x : index"), "void return"),
    "no container": (outlined().replace("gpu.container_module", "t.other"), "gpu.container_module"),
}


@pytest.mark.parametrize("name", VALID)
def test_what_we_print_is_the_same_program_to_real_mlir(tool, name):
    opt, text = tool("mlir-opt-22"), VALID[name]
    for given in (text, as_printed(opt, text), as_printed(opt, text, "--mlir-print-op-generic")):
        assert as_printed(opt, mlirlab.parse(given)) == as_printed(opt, given)


@pytest.mark.parametrize("name", INVALID)
def test_we_refuse_what_real_mlir_refuses_for_the_same_reason(tool, name):
    text, message = INVALID[name]
    with pytest.raises(mlirlab.Error, match=message) as caught:
        mlirlab.parse(text)
    assert caught.value.line
    assert message in real(tool("mlir-opt-22"), text).stderr


@pytest.mark.parametrize("release", [15, 16])
def test_older_releases_print_no_attributions_on_a_launch(tool, tmp_path, capsys, release):
    def ours(text):
        (tmp_path / "in.mlir").write_text(text, encoding="utf-8")
        with pytest.raises(SystemExit) as ended:
            sys.exit(main(["opt", str(tmp_path / "in.mlir"), f"--mlir-release={release}"]))
        return ended.value.code or 0, capsys.readouterr()

    opt, refused = tool(f"mlir-opt-{release}"), host(launch("", "workgroup(%w : memref<4xf32, 3>)"))
    status, printed = ours(refused)
    assert (status, real(opt, refused).returncode) == (1, 1)
    assert f"attributions in MLIR {release}" in printed.err
    for accepted in (host(launch()), outlined(extras="workgroup(%w : memref<4xf32, 3>) kernel")):
        status, printed = ours(accepted)
        assert (status, as_printed(opt, printed.out)) == (0, as_printed(opt, accepted))


def test_a_new_attribution_goes_behind_its_kind(tool):
    module = given = mlirlab.parse(kernel("matmul"))
    for space, type, name in [
        ("private", "memref<2xi32>", "p"),
        ("workgroup", MemRefType((3,), F32, space="3"), "%w"),
    ]:
        module = mlirlab.add_attribution(module, space, type, name).module
    (op,) = launches(mlirlab.parse(str(module)))
    leading, workgroup, private = arguments_of(op)
    assert len(leading) == 12
    assert [(buffer.name, buffer.index) for buffer in workgroup] == [
        ("a_tile", 12),
        ("b_tile", 13),
        ("w", 14),
    ]
    assert [(buffer.name, buffer.index) for buffer in private] == [("sum", 15), ("p", 16)]
    assert str(private[1].type) == "memref<2xi32, #gpu.address_space<private>>"
    assert mlirlab.check(given, module, inputs=1).ok
    assert "workgroup_attributions = 3" in as_printed(tool("mlir-opt-22"), module, "--mlir-print-op-generic")


def test_an_attribution_can_be_added_to_a_function(tool):
    result = mlirlab.add_attribution(
        mlirlab.parse(VALID["attributes of attributions"]), "workgroup", WORKGROUP
    )
    assert result.evidence.index == 3
    assert as_printed(tool("mlir-opt-22"), result.module).count("address_space<workgroup>") == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("shared", WORKGROUP), "workgroup and private attributions, not 'shared'"),
        (("private", WORKGROUP), "expected memory space private"),
        (("private", "f32"), "expected memref type"),
        (("private", "memref<4x"), "expected"),
        (("private", 7), "expected memref type"),
        (("private", PRIVATE, "two words"), "cannot be the name"),
    ],
)
def test_a_bad_attribution_is_refused(arguments, message):
    with pytest.raises(mlirlab.Error, match=message):
        mlirlab.add_attribution(mlirlab.parse(host(launch())), *arguments)


def test_one_of_several_launches_must_be_chosen():
    module = mlirlab.parse(host(launch() * 2))
    with pytest.raises(mlirlab.Error, match="2 kernels"):
        mlirlab.add_attribution(module, "private", PRIVATE)
    changed = mlirlab.add_attribution(module, "private", PRIVATE, kernel=1).module
    assert [len(op.body.arguments) for op in launches(changed)] == [12, 13]


def test_a_plain_function_can_be_launched_as_a_kernel():
    module = mlirlab.parse("""module attributes {gpu.container_module} {
      gpu.module @kernels {
        func.func @set(%m: memref<i32>, %x: i32) attributes {gpu.kernel} {
          memref.store %x, %m[] : memref<i32>
          return
        }
      }
      func.func @main(%m: memref<i32>, %x: i32) {
        %c1 = arith.constant 1 : index
        gpu.launch_func @kernels::@set blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
            args(%m : memref<i32>, %x : i32)
        return
      }
    }""")
    cell = np.zeros((), np.int32)
    mlirlab.run(module, "main", cell, 7)
    assert cell == 7
