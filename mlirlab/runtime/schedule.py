"""Schedules: the order in which threads run. MLIR leaves it open, so here it is an input."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from mlirlab.ir import Error

Path = tuple[int, ...]


@dataclass(frozen=True)
class Schedule:
    """Who runs when. By default each thread runs to its end, or to a barrier, before the next starts.

    A *turn* is one op that touches memory, or one `tensor.parallel_insert_slice`. Nothing that a thread
    does between two turns can be seen by another, so the order of turns is all that matters. A thread is
    named by its number, or by a path such as `(block, thread)` where loops are nested.
    """

    order: str | Sequence[int] = "forward"
    """`forward`, `reverse`, `random`, or the numbers of the threads that go first."""
    interleave: str | None = None
    """`lockstep` gives the threads one turn each, round after round. `random` picks each turn at random."""
    seed: int = 0
    turns: Sequence[int | Path] = ()
    """Who takes the first turns. After those, the other fields decide."""
    stop: bool = False
    """Halt once `turns` are used up. Only a trace can show such a partial run."""
    delay: tuple[Path, int] | None = None
    """Hold this thread back before its turn of this number, until no other thread can go on."""

    def __post_init__(self) -> None:
        if isinstance(self.order, str) and self.order not in ("forward", "reverse", "random"):
            raise Error(
                f"an order is 'forward', 'reverse', 'random' or a list of threads, not {self.order!r}"
            )
        if self.interleave not in (None, "lockstep", "random"):
            raise Error(f"threads are interleaved in 'lockstep' or at 'random', not {self.interleave!r}")
        try:
            if not isinstance(self.order, str):
                object.__setattr__(self, "order", tuple(map(int, self.order)))
            paths = (turn if isinstance(turn, Sequence) else [turn] for turn in self.turns)
            object.__setattr__(self, "turns", tuple(tuple(map(int, path)) for path in paths))
        except (TypeError, ValueError):
            raise Error("a schedule names threads by their numbers, as in [2, 0, 1]") from None
        if not isinstance(self.order, str) and len(set(self.order)) != len(self.order):
            raise Error(f"the order {list(self.order)} names a thread twice")

    @property
    def takes_turns(self) -> bool:
        """Whether a thread may have to stop between two barriers."""
        return bool(self.interleave or self.turns or self.stop or self.delay)

    def arrange(self, count: int, rng: random.Random) -> list[int]:
        """The numbers of a loop's threads, in this schedule's order."""
        numbers = list(range(count))
        if self.order == "reverse":
            numbers.reverse()
        elif self.order == "random":
            rng.shuffle(numbers)
        elif not isinstance(self.order, str):
            numbers = list(dict.fromkeys([*(n for n in self.order if 0 <= n < count), *numbers]))
        return numbers

    def __str__(self) -> str:
        order = f"{self.order} order" if isinstance(self.order, str) else f"the order {list(self.order)}"
        texts = {None: f"one thread after another in {order}", "lockstep": f"in lockstep in {order}"}
        text = texts.get(self.interleave, "turns taken at random")
        if "random" in (self.order, self.interleave):
            text += f" (seed {self.seed})"
        if self.turns:
            text = f"the turns {', '.join(map(path_text, self.turns))}, then {'stop' if self.stop else text}"
        if self.delay:
            path, turn = self.delay
            held = f"with thread {path_text(path)} waiting for the others before its turn {turn + 1}"
            return held if self == Schedule(delay=self.delay) else f"{text}, {held}"
        return text


def path_text(path: int | Path) -> str:
    return str(path[0] if isinstance(path, tuple) and len(path) == 1 else path)


def as_schedule(schedule: Schedule | str | Sequence[int] | None) -> Schedule:
    """An order alone is a schedule too."""
    if isinstance(schedule, Schedule):
        return schedule
    return Schedule("forward" if schedule is None else schedule)


SCHEDULES = {
    "one by one": Schedule(),
    "backwards": Schedule("reverse"),
    "in lockstep": Schedule(interleave="lockstep"),
    "shuffled": Schedule("random", seed=2),
    "in lockstep, backwards": Schedule("reverse", interleave="lockstep"),
    "in random turns": Schedule(interleave="random", seed=1),
}
"""The schedules that widgets offer, and that `races` and `check` try."""
RIVALS = tuple(schedule for schedule in SCHEDULES.values() if schedule != Schedule())
