"""Outlining and sinking, against mlir-opt-22."""

import random
import re
import sys

import numpy as np
import pytest

import mlirlab
from mlirlab.ir import symbols
from mlirlab.transforms.sink import sink
from support.kernels import as_printed, host, kernel, launch, real

OUTLINE, SINK = "--gpu-kernel-outlining", "--gpu-launch-sink-index-computations"
BOTH = "workgroup(%w : memref<4xf32, 3>, %v : memref<2xi8, 3>) private(%p : memref<f32, 5>)"
HELPERS = """
memref.global "private" @table : memref<4xf32> = dense<1.0>
func.func private @declared()
func.func @leaf() {
  %t = memref.get_global @table : memref<4xf32>
  return
}
func.func @left() {
  call @leaf() : () -> ()
  call @left() : () -> ()
  return
}
func.func @right() {
  call @declared() : () -> ()
  call @leaf() : () -> ()
  return
}
"""
CALLS = "func.call @left() : () -> ()\n func.call @right() : () -> ()"
PROGRAMS = {
    **{name: kernel(name) for name in ("reverse", "reduction", "transpose", "matmul", "calls-a-helper")},
    "no launch": host(),
    "symbols in regions": HELPERS
    + host(
        launch(
            """scf.execute_region { func.call @declared() : () -> () scf.yield }
            scf.execute_region { %t = memref.get_global @table : memref<4xf32> scf.yield }
            func.call @leaf() : () -> ()"""
        )
    ),
    "empty body": host(launch()),
    "attributions": host(
        launch(
            '"t.use"(%p, %data, %v, %w) : '
            "(memref<f32, 5>, memref<?xf32>, memref<2xi8, 3>, memref<4xf32, 3>) -> ()",
            BOTH,
        )
    ),
    "every id and size": host(
        launch(
            '"t.use"(%sz, %sy, %sx, %gz, %gy, %gx, %tz, %ty, %tx, %bz, %by, %bx) : '
            f"({'index, ' * 11}index) -> ()"
        )
    ),
    "several launches in several functions": "".join(host(launch() * 3, name=name) for name in "fg"),
    "names that are taken": "func.func private @main_kernel()\n"
    + host(launch() * 2)
    + "gpu.module @main_kernel_1 {}",
    "a name that needs quotes": host(launch(), name='"two words"'),
    "chosen names": "gpu.module @there {}\n"
    + host(
        launch("", "module(@there) function(@k)") * 2,
        launch("", "module(@fresh)") * 2,
        launch("", "function(@k)") * 2,
        launch("", "module(@there) function(@k)"),
    ),
    "a chosen module that is a function": host(launch("", "module(@main)") * 2),
    "symbols": HELPERS + host(launch(CALLS), launch("func.call @leaf() : () -> ()")),
    "symbols in one module twice": HELPERS + host(launch(CALLS, "module(@both)") * 2),
    "symbols in attributes": HELPERS + host(launch('"t.use"() {b = [@left], a = {x = @right}} : () -> ()')),
    "an unnamed module": f"module {{ {host(launch())} }} {host(launch())}",
    "blocks": host(
        launch(
            """%first = arith.cmpi eq, %tx, %c0 : index
            cf.cond_br %first, ^early, ^loop(%n : index)
            ^early: gpu.terminator
            ^loop(%left: index):
            %next = arith.subi %left, %c1 : index
            %x = memref.load %w[%next] : memref<4xf32, 3>
            cf.cond_br %first, ^loop(%next : index), ^done
            ^done: memref.store %x, %data[%bx] : memref<?xf32>""",
            BOTH,
        )
    ),
    "unknown terminators": host(launch('"t.jump"(%n)[^next] : (index) -> ()\n ^next:')),
    "unknown ops with regions": host(
        '%a, %b = "t.two"() : () -> (i8, !t.thing)',
        launch('"t.outer"(%a) ({ "t.inner"(%b, %n) : (!t.thing, index) -> () }) : (i8) -> ()'),
    ),
    "captures at several depths": host(
        launch("scf.for %i = %c0 to %n step %c1 { %x = memref.load %data[%c1] : memref<?xf32> }")
    ),
    "in a loop": host(
        "scf.for %i = %c0 to %n step %c1 {", launch('"t.use"(%i) : (index) -> ()', blocks="%i"), "}"
    ),
    "async": host(
        "%start = gpu.wait async",
        launch(head="%a = gpu.launch async [%start]"),
        launch(head="%b = gpu.launch async [%start, %a]"),
        launch(head="%c = gpu.launch async"),
        "gpu.wait [%b, %c]",
    ),
    "dynamic shared memory": host(
        "%bytes = arith.constant 64 : i32", launch("", f"dynamic_shared_memory_size %bytes {BOTH}")
    ),
    "known sizes": host(
        "%huge = arith.constant 4294967296 : index\n %large = arith.constant 3000000000 : index",
        "%minus = arith.constant -1 : index",
        *(launch(blocks=size, threads="%c1") for size in ("%n", "%c0", "%huge", "%large", "%minus")),
    ),
    "clusters": host(
        launch(
            '"t.use"(%cx, %kz, %w) : (index, index, memref<4xf32, 3>) -> ()',
            BOTH,
            head="gpu.launch clusters(%cx, %cy, %cz) in (%kx = %c1, %ky = %c1, %kz = %c1)",
        )
    ),
    "clusters without attributions": host(
        launch(
            '"t.use"(%cx, %kz) : (index, index) -> ()',
            head="gpu.launch clusters(%cx, %cy, %cz) in (%kx = %c1, %ky = %c1, %kz = %c1)",
        )
    ),
    "attributes on the launch": host(launch(), "{t.note = 1}"),
    "a captured token": host(
        launch(head="%a = gpu.launch async"), launch('"t.use"(%a) : (!gpu.async.token) -> ()')
    ),
    "a launch in a launch": host(launch(re.sub(r"%([btgs][xyz])", r"%inner_\1", launch()))),
    "sinkable and not": host(
        """%size = memref.dim %data, %c0 : memref<?xf32>
        %less = arith.cmpi slt, %n, %size : index
        %least = arith.select %less, %n, %size : index
        %sum = arith.addi %n, %c1 : index""",
        launch('"t.use"(%least, %sum) : (index, index) -> ()'),
        launch('"t.use"(%least, %n, %data) : (index, index, memref<?xf32>) -> ()'),
        launch('"t.use"(%size, %c0) : (index, index) -> ()', blocks="%c0"),
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_same_as_real_mlir(tool, name):
    opt, module = tool("mlir-opt-22"), mlirlab.parse(PROGRAMS[name])
    before = str(module)
    for result, flags in (
        (mlirlab.outline(module), [OUTLINE]),
        (sink(module), [SINK]),
        (mlirlab.outline(module, sink=True), [SINK, OUTLINE]),
    ):
        assert as_printed(opt, result.module) == as_printed(opt, PROGRAMS[name], *flags)
        assert str(mlirlab.parse(str(result.module))) == str(result.module)
    assert str(module) == before


def random_program(rng):
    """Chains of cheap and costly index ops, of which some launches use a few."""
    values, parts = ["%n", "%c0", "%c1"], []
    for number in range(12):
        a, b, c = (rng.choice(values) for _ in range(3))
        parts.append(
            rng.choice(
                [
                    f"%v{number} = arith.constant {number} : index",
                    f"%v{number} = arith.addi {a}, {b} : index",
                    f"%v{number} = memref.dim %data, %c0 : memref<?xf32>",
                    f"%t{number} = arith.cmpi ult, {a}, {b} : index\n"
                    f"%v{number} = arith.select %t{number}, {b}, {c} : index",
                ]
            )
        )
        values.append(f"%v{number}")
        if rng.random() < 0.4:
            uses = [f'"t.use"({value}) : (index) -> ()' for value in rng.choices(values, k=4)]
            uses.append('"t.use"(%data) : (memref<?xf32>) -> ()' * rng.randrange(2))
            rng.shuffle(uses)
            uses[1] = f"scf.for %i = %c0 to {a} step %c1 {{ {uses[1]} }}"
            parts.append(launch("\n".join(uses), rng.choice(["", BOTH]), blocks=b, threads=c))
    return host(*parts)


def test_random_programs_are_sunk_and_outlined_as_by_real_mlir(tool):
    opt = tool("mlir-opt-22")
    texts = [random_program(random.Random(seed)) for seed in range(30)]
    ours = [str(mlirlab.outline(mlirlab.parse(text), sink=True).module) for text in texts]
    split = "\n// -----\n"
    assert as_printed(opt, split.join(ours), "--split-input-file") == as_printed(
        opt, split.join(texts), "--split-input-file", SINK, OUTLINE
    )


def test_each_module_gets_its_own_helpers():
    outlined = mlirlab.outline(mlirlab.parse(kernel("calls-a-helper"))).module
    containers = {name: op for name, op in symbols(outlined).items() if op.name == "gpu.module"}
    assert list(containers) == ["main_kernel", "main_kernel_0"]
    assert [list(symbols(op)) for op in containers.values()] == [["main_kernel", "twice", "add"]] * 2
    for module in (mlirlab.parse(kernel("calls-a-helper")), mlirlab.parse(str(outlined))):
        data = np.arange(4, dtype=np.float32)
        mlirlab.run(module, "main", data)
        assert data.tolist() == [0, 4, 8, 12]


def test_links_lead_from_the_given_program_to_the_outlined_one():
    module = mlirlab.parse(kernel("matmul"))
    result = mlirlab.outline(module, sink=True)
    (outlined,) = result.evidence
    assert all(module.contains(link.before.owner) for link in outlined.links)
    assert all(outlined.function.contains(link.after.owner) for link in outlined.links)
    assert all(link.before.type == link.after.type for link in outlined.links)
    by_kind = {}
    for link in outlined.links:
        by_kind.setdefault(link.kind, []).append(link)
    assert [repr(link.before) for link in by_kind["captured"]] == ["%A", "%B", "%C"]
    assert {repr(link.before) for link in by_kind["sunk"]} == {"%zero", "%c0", "%c1", "%c2", "%c4"}
    assert len(by_kind["index"]) == 12
    moves = [(link.before.index, link.after.index) for link in by_kind["workgroup"] + by_kind["private"]]
    assert moves == [(12, 3), (13, 4), (14, 5)]


def test_the_steps_lead_to_the_result():
    module = mlirlab.parse(kernel("calls-a-helper"))
    result = mlirlab.outline(module)
    assert [step.title for step in result.steps[:9]] == [
        "Make the function @main_kernel",
        "Inject the index ops",
        "Map the private attribution %keep",
        "Record the known block size",
        "Record the known grid size",
        "Copy the body",
        "Copy @twice",
        "Copy @add",
        "Replace the launch",
    ]
    assert (result.steps[0].before, result.steps[-1].after) == (str(module), str(result.module))
    assert all(step.before != step.after for step in result.steps)


@pytest.mark.parametrize("release", [15, 16])
def test_older_releases_refuse_attributions(tool, release):
    opt, text = tool(f"mlir-opt-{release}"), host(launch("", "private(%p : memref<f32, 5>)"))
    assert real(opt, text).returncode != 0
    with pytest.raises(mlirlab.Error, match=f"attributions in MLIR {release}") as caught:
        mlirlab.outline(mlirlab.parse(text), release)
    assert caught.value.line == 5
    assert real(opt, host(launch()), OUTLINE).returncode == 0
    assert len(mlirlab.outline(mlirlab.parse(host(launch())), release).evidence) == 1
    assert mlirlab.outline(
        mlirlab.parse(text), mlirlab.release(release).but(launch_attributions=True)
    ).evidence


def test_what_real_mlir_cannot_outline_gets_a_located_error(tool):
    text = f"module @inner {{ {host(launch())} }} {host()}"
    assert real(tool("mlir-opt-22"), text).returncode == 0
    assert real(tool("mlir-opt-22"), text, OUTLINE).returncode != 0
    with pytest.raises(mlirlab.Error, match="nested module") as caught:
        mlirlab.outline(mlirlab.parse(text))
    assert "gpu.launch" in text.splitlines()[caught.value.line - 1]


def test_a_kernel_may_not_take_the_name_of_what_it_calls(tool):
    text = "func.func private @main_kernel(index)\n" + host(
        launch("func.call @main_kernel(%n) : (index) -> ()")
    )
    assert real(tool("mlir-opt-22"), text, OUTLINE).returncode != 0
    with pytest.raises(mlirlab.Error, match="uses @main_kernel, and a kernel") as caught:
        mlirlab.outline(mlirlab.parse(text))
    assert "gpu.launch" in text.splitlines()[caught.value.line - 1]


def test_a_missing_symbol_is_a_warning_and_a_nested_one_is_copied():
    use = '"t.use"() {a = @library::@f, b = @nowhere} : () -> ()'
    result = mlirlab.outline(mlirlab.parse("module @library { func.func private @f() }" + host(launch(use))))
    assert list(symbols(result.evidence[0].function.parent)) == ["main_kernel", "library"]
    assert [warning.message for warning in result.warnings] == [
        "the kernel refers to @nowhere, which is not defined"
    ]


def work_of(text):
    """How many lines of Python outlining runs. Unlike time, that is the same on every machine."""
    module, lines = mlirlab.parse(text), 0

    def count(frame, event, argument):
        nonlocal lines
        lines += 1
        return count

    previous = sys.gettrace()
    sys.settrace(count)
    try:
        mlirlab.outline(module, sink=True)
    finally:
        sys.settrace(previous)
    return lines


def chain(size):
    """Each value uses the one before it twice, so a search without a memory would take for ever."""
    links = (f"%v{n + 1} = arith.select %yes, %v{n}, %v{n} : index\n" for n in range(size))
    uses = f'"t.use"(%v{size}, %v0) : (index, index) -> ()'
    return host("%yes = arith.constant true\n %v0 = arith.addi %n, %n : index", *links, launch(uses))


@pytest.mark.parametrize(
    "program",
    [
        lambda size: host(launch('"t.use"(%c0) : (index) -> ()') * size),
        lambda size: host(launch("", "module(@one)") * size),
        lambda size: "".join(host(launch(), name=f"f{n}") for n in range(size)),
        lambda size: host(
            *(f"%k{n} = arith.constant {n} : index\n" for n in range(size)),
            launch("".join(f'"t.use"(%k{n}) : (index) -> ()\n' for n in range(size))),
        ),
        chain,
    ],
    ids=["launches", "one module", "functions", "captures", "chain"],
)
def test_work_grows_linearly(program):
    assert work_of(program(160)) < 4.2 * work_of(program(40))


def test_a_long_chain_is_sunk():
    (outlined,) = mlirlab.outline(mlirlab.parse(chain(1500)), sink=True).evidence
    assert [repr(value) for value in outlined.call.group("kernelOperands")] == ["%v0"]
