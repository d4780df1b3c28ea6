"""Parallel loops: schedules, races, and traces of who writes what."""

# ruff: noqa: E501

import itertools
import random

import numpy as np
import pytest

import mlirlab
from mlirlab.runtime import Schedule, races, run, trace

INSERTS = """
func.func @main(%out: tensor<5xindex>) -> tensor<5xindex> {
  %c4 = arith.constant 4 : index
  %r = scf.forall (%i) in (%c4) shared_outs(%o = %out) -> tensor<5xindex> {
    %pair = tensor.from_elements %i, %i : tensor<2xindex>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %pair into %o[%i] [2] [1] : tensor<2xindex> into tensor<5xindex>
    }
  }
  return %r : tensor<5xindex>
}"""
OLD_INSERTS = (
    INSERTS.replace(" shared_outs(%o = %out)", "")
    .replace("%o[", "%out[")
    .replace("forall.in_parallel", "foreach_thread.perform_concurrently")
    .replace("forall", "foreach_thread")
)
COUNTER = """
func.func @main(%count: memref<index>) {
  %c1 = arith.constant 1 : index
  scf.forall (%i) in (3) {
    %old = memref.load %count[] : memref<index>
    %new = arith.addi %old, %c1 : index
    memref.store %new, %count[] : memref<index>
  }
  return
}"""


@pytest.mark.parametrize("text", [INSERTS, OLD_INSERTS])
def test_the_last_insert_wins(text):
    module = mlirlab.parse(text)
    for order in itertools.permutations(range(4)):
        expected = np.zeros(5)
        for thread in order:
            expected[thread : thread + 2] = thread
        np.testing.assert_array_equal(run(module, "main", np.zeros(5), schedule=order)[0], expected)


@pytest.mark.parametrize("text", [INSERTS, OLD_INSERTS])
def test_overlapping_inserts_race(text):
    module, zeros = mlirlab.parse(text), np.zeros(5)
    (race,) = races(module, "main", zeros)
    assert (race.element, race.elements) == ((1,), [(1,), (2,), (3,)])
    assert [str(thread) for thread in race.threads] == ["thread 0", "thread 1"]
    assert run(module, "main", zeros, schedule=race.schedule)[0][1] != run(module, "main", zeros)[0][1]


def test_a_lost_update_needs_an_interleaving():
    module = mlirlab.parse(COUNTER)

    def count(schedule):
        run(module, "main", total := np.zeros(()), schedule=schedule)
        return total

    assert [count("forward"), count("reverse"), count(Schedule(interleave="lockstep"))] == [3, 3, 1]
    assert count(Schedule(turns=[0, 1, 0, 1])) == 2
    assert {int(count(Schedule(interleave="random", seed=seed))) for seed in range(40)} == {1, 2, 3}
    found = races(module, "main", total := np.zeros(()))
    assert total == 0
    assert {frozenset(op.name for op in race.ops) for race in found} == {
        frozenset(["memref.load", "memref.store"]),
        frozenset(["memref.store"]),
    }
    assert all(count(race.schedule) != 3 for race in found)


def test_a_harmless_race_has_no_schedule():
    (race,) = races(mlirlab.parse(INSERTS.replace("%i, %i", "%c4, %c4")), "main", np.zeros(5))
    assert race.schedule is None


def test_a_partial_run():
    traced = trace(
        mlirlab.parse(COUNTER), "main", np.zeros(()), schedule=Schedule(turns=[2, 0, 2], stop=True)
    )
    assert not traced.finished
    assert [(turn.thread.path, turn.accesses[0].writes) for turn in traced.turns] == [
        ((2,), False),
        ((0,), False),
        ((2,), True),
    ]
    assert [(thread.path, op.name) for thread, op in traced.waiting] == [
        ((0,), "memref.store"),
        ((1,), "memref.load"),
    ]
    assert [int(turn.memory[traced.allocations[0]]) for turn in reversed(traced.turns)] == [1, 0, 0]


def test_a_result_builds_up():
    traced = trace(mlirlab.parse(INSERTS), "main", np.full(5, 9), schedule=[3, 1])
    (result,) = traced.allocations
    assert traced.turns[0].accesses[0].elements == [(3,), (4,)]
    assert [turn.memory[result].tolist() for turn in traced.turns[:3]] == [
        [9, 9, 9, 3, 3],
        [9, 1, 1, 3, 3],
        [0, 0, 1, 3, 3],
    ]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"order": "sideways"}, "an order is"),
        ({"order": [1, 1]}, "twice"),
        ({"turns": ["a"]}, "by their numbers"),
        ({"turns": [0, 0, 0]}, "ready: 1, 2"),
        ({"stop": True}, "stops before"),
    ],
)
def test_bad_schedules(fields, message):
    with pytest.raises(mlirlab.Error, match=message):
        run(mlirlab.parse(COUNTER), "main", np.zeros(()), schedule=Schedule(**fields))


@pytest.mark.parametrize("seed", range(60))
def test_races_in_nested_loops_equal_a_search_of_all_pairs(seed):
    """Outer thread `i` does op 0, starts two threads that do ops 1 and 2, and then does op 3."""
    rng = random.Random(seed)
    plan = [
        (rng.random() < 0.4, rng.choice([0, 2, 4, 4]), rng.choice([0, 1, 1]), rng.randrange(4))
        for _ in range(4)
    ]

    def op(n):
        writes, a, b, c = plan[n]
        at = f"%p{n} = affine.apply affine_map<(i, j) -> (i * {a} + j * {b} + {c})>(%i, {'%j' if n in (1, 2) else '%c0'})"
        return (
            f"{at} "
            + (f"memref.store %i, %m[%p{n}]" if writes else f"%x{n} = memref.load %m[%p{n}]")
            + " : memref<9xindex>"
        )

    module = mlirlab.parse(
        "func.func @main(%m: memref<9xindex>) { %c0 = arith.constant 0 : index scf.forall (%i) in (2) {\n"
        f"{op(0)}\n scf.forall (%j) in (2) {{ {op(1)}\n {op(2)} }}\n {op(3)} }} return }}"
    )
    accesses = [(n, i, j) for n in range(4) for i in (0, 1) for j in ((0, 1) if n in (1, 2) else (None,))]
    expected = set()
    for pair in itertools.combinations(accesses, 2):
        (n, i, j), (m, k, h) = pair
        places = {plan[x][1] * y + plan[x][2] * (z or 0) + plan[x][3] for x, y, z in pair}
        unordered = i != k or (None not in (j, h) and j != h)
        if unordered and len(places) == 1 and (plan[n][0] or plan[m][0]):
            expected.add((frozenset([n, m]), places.pop()))
    found = races(module, "main", np.zeros(9))
    assert {
        (frozenset(op.span.line - 2 for op in r.ops), e) for r in found for (e,) in r.elements
    } == expected
    assert all(r.element in r.first.elements and r.element in r.second.elements for r in found)
    assert all(r.first.thread != r.second.thread for r in found)


def test_private_buffers_do_not_race_and_cost_bytes():
    text = """func.func @main(%out: memref<4x8xf32>, %x: f32) {
      OUTSIDE
      scf.forall (%i) in (4) {
        INSIDE
        linalg.fill ins(%x : f32) outs(%scratch : memref<8xf32>)
        %row = memref.subview %out[%i, 0] [1, 8] [1, 1] : memref<4x8xf32> to memref<8xf32, strided<[1], offset: ?>>
        memref.copy %scratch, %row : memref<8xf32> to memref<8xf32, strided<[1], offset: ?>>
      }
      return
    }"""
    for here, not_here, count, size in [("OUTSIDE", "INSIDE", 2, 32), ("INSIDE", "OUTSIDE", 0, 128)]:
        module = mlirlab.parse(
            text.replace(here, "%scratch = memref.alloc() : memref<8xf32>").replace(not_here, "")
        )
        assert len(races(module, "main", np.zeros((4, 8)), 1.0)) == count
        assert trace(module, "main", np.zeros((4, 8)), 1.0).bytes_allocated == size


def test_events_say_what_an_op_saw():
    module = mlirlab.parse("""func.func @main(%a: tensor<4x6xf32>) -> tensor<4x6xf32> {
      %c0 = arith.constant 0 : index
      %c2 = arith.constant 2 : index
      %c4 = arith.constant 4 : index
      %r = scf.for %i = %c0 to %c4 step %c2 iter_args(%t = %a) -> tensor<4x6xf32> {
        %rows = tensor.extract_slice %a[%i, 0] [2, 6] [1, 1] : tensor<4x6xf32> to tensor<2x6xf32>
        %part = tensor.extract_slice %rows[1, 1] [1, 3] [1, 2] : tensor<2x6xf32> to tensor<3xf32>
        %sum = linalg.add ins(%part, %part : tensor<3xf32>, tensor<3xf32>) outs(%part : tensor<3xf32>) -> tensor<3xf32>
        %next = tensor.insert_slice %sum into %t[%i, 0] [1, 3] [1, 1] : tensor<3xf32> into tensor<4x6xf32>
        scf.yield %next : tensor<4x6xf32>
      }
      return %r : tensor<4x6xf32>
    }""")
    a = np.arange(24).reshape(4, 6)
    events = {event.op.name: event for event in trace(module, "main", a).events}
    add = events["linalg.add"]
    assert [counters for _, counters in add.iteration] == [(2,)]
    assert add.operands[0].tolist() == [19, 21, 23]
    assert add.results[0].tolist() == [38, 42, 46]
