"""Lists that show a part of the IR. To change such a list would not change the IR, so that is an error."""

from typing import Any, ClassVar, NoReturn, TypeVar

from mlirlab.ir.location import Error

T = TypeVar("T")


class View(list[T]):
    __slots__ = ()
    advice: ClassVar[str]

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise Error(self.advice)

    append = extend = insert = remove = pop = clear = sort = reverse = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (list(self),)


class Ops(View[T]):
    __slots__ = ()
    advice = (
        "block.ops can be read, but not changed. Use rewriter.erase_op(op), rewriter.move_before(op, anchor) "
        "or rewriter.create(...); list(block.ops) gives a list of your own"
    )


class Operands(View[T]):
    __slots__ = ()
    advice = (
        "op.operands can be read, but not changed, because each value keeps track of its uses. Use "
        "rewriter.set_operand(op, number, value); list(op.operands) gives a list of your own"
    )


class Successors(View[T]):
    __slots__ = ()
    advice = (
        "op.successors can be read, but not changed, because each block keeps track of its predecessors. "
        "Make a new branch with rewriter.create(..., successors=[block]), and erase the old one"
    )
