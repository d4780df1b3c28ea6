"""Testing a fix."""

from solutions.registry import edited, solution


@solution("12-silent-test")
def silent_test(starter: str) -> str:
    """Two lines lack their colon. Once they run, the second turns out to use a variable that nothing sets."""
    return edited(starter, {"CHECK  ": "CHECK: ", "MINE": "OWN"})


@solution("12-only-the-point")
def only_the_point() -> str:
    """The point is an allocation inside the loop, and a store into it."""
    return """\
// CHECK: scf.forall
// CHECK: %[[OWN:.*]] = memref.alloc()
// CHECK: memref.store %{{.*}}, %[[OWN]]
"""


@solution("12-test-the-matmul")
@solution("12-test-fusion")
def fusion_test() -> str:
    """The variables follow the init from the loop's first line, through a slice, into the matmul."""
    return """\
// CHECK: iter_args(%{{.*}} = %[[INIT:[a-z0-9_]+]])
// CHECK: %[[SLICE:.*]] = tensor.extract_slice %[[INIT]][
// CHECK: linalg.matmul {{.*}} outs(%[[SLICE]] :
"""
