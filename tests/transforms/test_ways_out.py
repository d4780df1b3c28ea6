"""The ways out that the lessons teach, and the account of one call. Real MLIR is the judge."""

import json
import subprocess
import sys

import pytest

import mlirlab
from benchmarks import programs
from mlirlab.classroom.course import lessons
from mlirlab.cli.main import main
from mlirlab.tools import explanation, what_if
from mlirlab.tools.account import causes
from mlirlab.tools.account.lifetimes import heap
from mlirlab.tools.real.opinion import real_count
from mlirlab_widgets import ConflictInspector
from mlirlab_widgets.pages.report import preformatted
from support.differential import with_permission

HEAD = """!t = tensor<16xf32>
!h = tensor<8xf32>
!q = tensor<4xf32>
func.func @main(%out: !t, %x: f32) -> !t {
""" + "".join(f"  %c{n} = arith.constant {n} : index\n" for n in (0, 1, 2, 4, 8, 12, 16))


def tile(init, argument, offset, type="!t"):
    return f"""%d = tensor.extract_slice {init}[{offset}] [4] [1] : {type} to !q
      %s = linalg.add ins(%d, %d : !q, !q) outs(%d : !q) -> !q
      %n = tensor.insert_slice %s into {argument}[{offset}] [4] [1] : !q into {type}
      scf.yield %n : {type}"""


def nest(outer, inner):
    return f"""%r = scf.for %i = %c0 to %c12 step {outer} iter_args(%a = %out) -> !t {{
      %p = scf.for %j = %c0 to %c8 step {inner} iter_args(%b = %a) -> !t {{
        %k = arith.addi %i, %j : index
        {tile("%out", "%b", "%k")} }}
      scf.yield %p : !t }}"""


def loop(body, step="%c4"):
    return f"%r = scf.for %i = %c0 to %c12 step {step} iter_args(%a = %out) -> !t {{ {body} }}"


def threads(inner_init):
    return f"""%r = scf.forall (%i) = (0) to (16) step (8) shared_outs(%shared = %out) -> !t {{
      %old = tensor.extract_slice %out[%i] [8] [1] : !t to !h
      %mine = tensor.extract_slice %shared[%i] [8] [1] : !t to !h
      %p = scf.for %j = %c0 to %c8 step %c4 iter_args(%b = {inner_init}) -> !h {{
        {tile("%old", "%b", "%j", "!h")} }}
      scf.forall.in_parallel {{ tensor.parallel_insert_slice %p into %shared[%i] [8] [1] : !h into !t }} }}"""


COPIES_LEFT = {
    "one loop": (loop(tile("%out", "%a", "%i")), 0),
    "two loops on one axis": (nest("%c8", "%c4"), 0),
    "a loop in each thread": (threads("%old"), 0),
    "only the inner loop is wrong": (threads("%mine"), 0),
    "a new tensor in each round": (
        loop("%e = tensor.empty() : !t  %n = linalg.abs ins(%a : !t) outs(%e : !t) -> !t  scf.yield %n : !t"),
        0,
    ),
    "the old state is needed": (
        loop("""%w = tensor.splat %x : tensor<16x16xf32>  %z = tensor.splat %x : !t
          %n = linalg.matvec ins(%w, %a : tensor<16x16xf32>, !t) outs(%z : !t) -> !t  scf.yield %n : !t"""),
        1,
    ),
    "two buffers are swapped": (
        """%z = tensor.splat %x : !t
        %r, %other = scf.for %i = %c0 to %c12 step %c4 iter_args(%a = %out, %b = %z) -> (!t, !t) {
          %n = linalg.add ins(%a, %b : !t, !t) outs(%b : !t) -> !t
          scf.yield %n, %a : !t, !t }""",
        4,
    ),
}


def program(body):
    return mlirlab.parse(f"{HEAD}{body}\n  return %r : !t }}")


@pytest.mark.parametrize("name", COPIES_LEFT)
def test_real_mlir_accepts_the_fixed_loop(name, mlir_opt, monkeypatch):
    monkeypatch.setattr(what_if, "QUICK_OPS", 0)
    body, most = COPIES_LEFT[name]
    careful = mlirlab.fix(program(body)).module
    assert real_count(mlirlab.analyze(careful), mlir_opt())["copies"] <= most + 1  # one keeps the argument
    fixed = mlirlab.fix(with_permission(program(body))).module
    assert real_count(mlirlab.analyze(fixed), mlir_opt())["copies"] <= most
    assert mlirlab.check(program(body), mlirlab.bufferize(fixed).module, inputs=2).ok


@pytest.mark.parametrize(
    "body", [loop(tile("%out", "%a", "%i"), "%c2"), nest("%c4", "%c4"), loop(tile("%out", "%a", "0"))]
)
def test_overlapping_tiles_are_left_alone(body, monkeypatch):
    monkeypatch.setattr(what_if, "QUICK_OPS", 0)
    assert "tensor.extract_slice %out" in str(mlirlab.fix(program(body)).module)


@pytest.mark.parametrize(
    ("step", "offset", "size", "moves"),
    [
        ("%n", "i", "min affine_map<(i)[n] -> (n, 12 - i)>", True),
        ("%c1", "i * n + 1", "min affine_map<(i)[n] -> (n, 3)>", True),
        ("%c1", "i * n", "apply affine_map<(i)[n] -> (n)>", True),
        ("%n", "i", "apply affine_map<(i)[n] -> (n + 1)>", False),
        ("%c1", "i", "apply affine_map<(i)[n] -> (n)>", False),
        ("%c1", "i * n", "max affine_map<(i)[n] -> (n, 2)>", False),
        ("%c1", "i * n - i + 4", "apply affine_map<(i)[n] -> (n)>", False),
    ],
)
def test_a_tile_size_that_is_known_only_at_run_time(step, offset, size, moves, monkeypatch):
    monkeypatch.setattr(what_if, "QUICK_OPS", 0)
    module = mlirlab.parse(f"""!t = tensor<?xf32>
    func.func @main(%out: !t, %n: index) -> !t {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c4 = arith.constant 4 : index
      %r = scf.for %i = %c0 to %c4 step {step} iter_args(%a = %out) -> !t {{
        %at = affine.apply affine_map<(i)[n] -> ({offset})>(%i)[%n]
        %size = affine.{size}(%i)[%n]
        %d = tensor.extract_slice %out[%at] [%size] [1] : !t to !t
        %s = linalg.add ins(%d, %d : !t, !t) outs(%d : !t) -> !t
        %next = tensor.insert_slice %s into %a[%at] [%size] [1] : !t into !t
        scf.yield %next : !t }}
      return %r : !t }}""")
    fixed = mlirlab.fix(module).module
    assert ("tensor.extract_slice %out" not in str(fixed)) == moves
    for n in 1, 2, 3:
        before, after = (mlirlab.run(each, "main", list(range(1, 20)), n)[0] for each in (module, fixed))
        assert before.tolist() == after.tolist()


def test_each_cause_links_to_a_heading_that_exists(tmp_path):
    notebooks = {path.stem: json.loads(path.read_text(encoding="utf-8")) for path in lessons()}
    for file, title, _ in (causes.ALIASING, *causes.LESSONS.values()):
        lines = {line.strip() for cell in notebooks[file]["cells"] for line in cell["source"]}
        assert {f"# {title}", f"## {causes.SECTION}"} <= lines
    text = "\n".join(explanation.explain(mlirlab.account(program(COPIES_LEFT["one loop"][0]))))
    assert "(07-iter-args.ipynb)" in text
    assert 'href="lessons/07-iter-args.html#the-rule"' in preformatted(text).html


def test_no_trial_is_claimed_for_causes_that_are_not_shown():
    account = mlirlab.account(mlirlab.parse(programs.model(80)))
    assert "one trial" in "\n".join(explanation.explain(account, top=1))
    assert "one trial" not in "\n".join(explanation.explain(account, top=0))


def test_a_large_program_gets_advice_without_numpy(tmp_path):
    (path := tmp_path / "model.mlir").write_text(programs.model(80))
    script = "import sys, mlirlab.cli.main as cli; cli.main(sys.argv[1:]); print('numpy' in sys.modules)"
    out = subprocess.run(
        [sys.executable, "-c", script, "explain", path], capture_output=True, text=True, check=True
    ).stdout
    assert "Give each op a fill of its own, at 39 places" in out
    assert "tried together: copies 79 → 0" in out
    assert out.endswith("False\n")


CALLS = """!t = tensor<10xf32>
func.func private @make(%x: f32) -> !t {
  %t = tensor.splat %x : !t
  return %t : !t }
func.func private @pair(%x: f32, %i: index) -> f32 {
  %a = call @make(%x) : (f32) -> !t
  %b = call @make(%x) : (f32) -> !t
  %y = tensor.extract %a[%i] : !t
  %z = tensor.extract %b[%i] : !t
  %s = arith.addf %y, %z : f32
  return %s : f32 }
func.func @main(%t: !t, %x: f32, %n: index) -> !t {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %r = scf.for %i = %c0 to %c7 step %c1 iter_args(%y = %x) -> f32 {
    %z = func.call @pair(%y, %i) : (f32, index) -> f32
    scf.yield %z : f32 }
  %u = tensor.insert %r into %t[%n] : !t
  return %u : !t }"""


def data_of(text, tmp_path, capfd, *flags):
    (path := tmp_path / "in.mlir").write_text(text)
    assert main(["explain", str(path), "--json", *flags]) == 0
    return json.loads(capfd.readouterr().out)


def test_the_totals_are_of_one_call_with_all_that_it_calls(tmp_path, capfd):
    data = data_of(CALLS, tmp_path, capfd)
    assert data["totals"] == {"copied": 0, "allocated": 7 * 2 * 40, "peak": 80}
    assert data["after_deallocation"] == {"copied": 40, "allocated": 15 * 40, "peak": 80}
    assert "adds a full copy (40 bytes)" in data["warnings"][0]["message"]
    assert data_of(CALLS, tmp_path, capfd, "--function", "make")["allocations"][0]["times"] == 1
    unknown = data_of(CALLS.replace("to %c7", "to %n"), tmp_path, capfd)
    assert unknown["totals"] == {"copied": 0, "allocated": None, "peak": 80}
    again = CALLS.replace("%s = arith.addf %y, %z : f32", "%s = call @pair(%y, %i) : (f32, index) -> f32")
    assert data_of(again, tmp_path, capfd)["totals"] == {"copied": 0, "allocated": None, "peak": None}


def test_ragged_tiles_and_clones_are_counted():
    account = mlirlab.account(
        mlirlab.parse("""func.func @main(%m: memref<3xf32>) -> memref<3xf32> {
          scf.forall (%i, %j) = (0, 0) to (10, 5) step (4, 1) {
            %n = affine.min affine_map<(i) -> (10 - i, 4)>(%i)
            %tile = memref.alloc(%n) : memref<?xf32>
            "my.use"(%tile) : (memref<?xf32>) -> () }
          %c = bufferization.clone %m : memref<3xf32> to memref<3xf32>
          return %c : memref<3xf32> }""")
    )
    assert heap(account)[0] == (12, 5 * 10 * 4 + 12, 16)
    assert repr(account.allocations[0]).startswith("up to 16 bytes, 15 times")


def test_real_gives_no_count_for_what_it_refuses_and_tries_its_passes(tmp_path, capfd, mlir_opt):
    mlir_opt()
    refused = str(program(COPIES_LEFT["a new tensor in each round"][0]))
    assert "not equivalent" in data_of(refused, tmp_path, capfd, "--real")["real"]["error"]
    (path := tmp_path / "model.mlir").write_text(programs.model(2))
    assert main(["explain", str(path), "--real"]) == 0
    out = capfd.readouterr().out
    assert "With --linalg-fuse-elementwise-ops: allocated" in out
    assert "With --optimize-allocation-liveness: peak" in out


def test_a_page_offers_every_copy():
    frame = ConflictInspector(programs.conflicts(90)).render({}, live=False)
    assert len({click["decision"] for click in frame.panel.clicks()}) == 45


def test_a_size_behind_a_long_chain_of_minimums_is_followed_once(monkeypatch):
    monkeypatch.setattr(what_if, "QUICK_OPS", 0)
    chain = "\n".join(f"%m{n + 1} = arith.minsi %m{n}, %m{n} : index" for n in range(1200))
    module = mlirlab.parse(f"""!t = tensor<?xf32>
    func.func @main(%out: !t, %m0: index, %from: index, %to: index) -> !t {{
      {chain}
      %r = scf.for %i = %from to %to step %m0 iter_args(%a = %out) -> !t {{
        %d = tensor.extract_slice %out[%i] [%m1200] [1] : !t to !t
        %s = linalg.add ins(%d, %d : !t, !t) outs(%d : !t) -> !t
        %next = tensor.insert_slice %s into %a[%i] [%m1200] [1] : !t into !t
        scf.yield %next : !t }}
      return %r : !t }}""")
    assert "tensor.extract_slice %out" not in str(mlirlab.fix(module).module)
