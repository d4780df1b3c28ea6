"""The contents of a constant, in each of the ways that MLIR writes one."""

import math
import re
import zlib
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np

from mlirlab.interfaces.semantics.numbers import Array, Fault, dtype_of, exact_dtype, rounded
from mlirlab.interfaces.semantics.values import check_size
from mlirlab.ir import (
    Attribute,
    DenseAttr,
    FloatAttr,
    FloatType,
    IntAttr,
    Op,
    OpaqueAttr,
    ShapedType,
    Source,
    Span,
    TensorType,
    Type,
)
from mlirlab.syntax import literals
from mlirlab.syntax.printer import RESOURCES

OpT = TypeVar("OpT", bound=Op)
_BLOB = re.compile(r'''([\w$.-]+|"[^"]*")\s*:\s*"0x([^"]*)"''')
_SPARSE = re.compile(r"(\[.*?\]|\d+)\s*,\s*(\[[^][]*\]|[^][,]+)", re.DOTALL)


def constant_array(attribute: Attribute, user: Op) -> Array:
    """A splat takes no memory."""
    type = getattr(attribute, "type", None)
    if isinstance(attribute, IntAttr | FloatAttr):
        return _from_elements([attribute], attribute.type).reshape(())
    if not isinstance(type, ShapedType) or not type.is_static:
        raise Fault(f"cannot read the contents of {str(attribute)[:60]}")
    if isinstance(attribute, DenseAttr):
        flat = _from_elements(attribute.elements, type.element)
    elif not isinstance(attribute, OpaqueAttr):
        raise Fault(f"cannot read the contents of {str(attribute)[:60]}")
    elif attribute.text.startswith("sparse<"):
        flat = _from_sparse(attribute, type, user)
    elif attribute.text.startswith('dense<"0x'):
        flat = _from_bytes(attribute.text[9:-2], type)
    elif is_elided(attribute, user):
        raise Fault(f"needs the bytes of {attribute.text}, which are not in the file")
    elif blob := _blob(attribute, user):
        flat = _from_bytes(blob[2][8:], type)  # a blob starts with its alignment
    else:
        raise Fault(f"cannot read the contents of a constant written as {attribute.text[:24]}...")
    shape = [size or 0 for size in type.shape]
    return np.broadcast_to(flat[0], shape) if len(flat) == 1 else flat.reshape(shape)


def _from_elements(elements: Any, type: Type) -> Array:
    if elements and not isinstance(elements[0], IntAttr):
        return np.asarray(rounded([element.value for element in elements], type))
    dtype = dtype_of(type)
    bits = [element.value % 2**64 for element in elements]
    return np.array(bits, np.uint64).astype(dtype)


def _from_bytes(digits: str, type: ShapedType) -> Array:
    """The elements' bytes in hexadecimal, little end first. Booleans may come eight to a byte."""
    dtype, count = exact_dtype(type.element), type.element_count or 0
    try:
        data = bytes.fromhex(digits)
    except ValueError:
        raise Fault("has bytes that are not written as pairs of hexadecimal digits") from None
    if dtype.kind == "b" and len(data) == (count + 7) // 8:
        return np.unpackbits(np.frombuffer(data, np.uint8), count=count, bitorder="little").astype(bool)
    if len(data) not in (dtype.itemsize, dtype.itemsize * count):
        raise Fault(f"has {len(data):,} bytes, but a {type} needs {dtype.itemsize * count:,}")
    return np.frombuffer(data, f"<u{dtype.itemsize}").view(dtype).astype(dtype_of(type.element), copy=False)


def _from_sparse(attribute: OpaqueAttr, type: ShapedType, user: Op) -> Array:
    """`sparse<[[0, 1], [2, 0]], [5, 6]>` lists some indices and their elements. All others are zero."""
    contents = np.zeros([size or 0 for size in type.shape], dtype_of(type.element))
    if attribute.parameter:
        try:
            listed, elements = _SPARSE.fullmatch(attribute.parameter).groups()  # type: ignore[union-attr]
            numbers = [int(number) for number in re.findall(r"-?\d+", listed)]
            indices = np.reshape(numbers if "[" in listed else numbers * type.rank, (-1, type.rank))
            span = user.span or Span(Source(""), 0, 0)
            values = literals.dense(f"dense<{elements}>", TensorType((len(indices),), type.element), span)
            places = np.ravel_multi_index(tuple(indices.T), contents.shape)
            contents.flat[places] = constant_array(values, user)
        except (AttributeError, ValueError):
            raise Fault(f"needs a list of indices into {type} and a list of elements") from None
    return contents.reshape(-1)


# Resources: `dense_resource<name>` has its bytes in the section `{-# ... #-}` at the end of the file.


@lru_cache(maxsize=2)
def _blobs(section: str) -> dict[str, re.Match[str]]:
    return {match[1].strip('"'): match for match in _BLOB.finditer(section)}


def _blob(attribute: OpaqueAttr, user: Op) -> re.Match[str] | None:
    *_, root = user.ancestors()
    return _blobs(root.attrs.get(RESOURCES, "")).get(attribute.parameter.strip('"'))


def is_elided(attribute: Attribute, user: Op) -> bool:
    if not isinstance(attribute, OpaqueAttr) or not attribute.text.startswith("dense_resource<"):
        return False
    return isinstance(attribute.type, ShapedType) and _blob(attribute, user) is None


def with_made_up_constants(module: OpT) -> tuple[OpT, int]:
    """A program that can run although bytes were elided, and how many constants were made up for it.

    The numbers depend only on a constant's name and type, so two versions of a program get the same.
    """
    if not any(is_elided(attribute, op) for op in module.walk() for attribute in op.attrs.values()):
        return module, 0
    module, made_up = module.clone(), 0
    for op in module.walk():
        for name, attribute in op.attrs.items():
            if is_elided(attribute, op):
                op.attrs[name], made_up = _made_up(attribute), made_up + 1
    return module, made_up


def _made_up(attribute: Any) -> Any:
    """Small and positive, so that a deep model neither overflows nor takes the root of a negative number."""
    type, rng = attribute.type, np.random.default_rng(zlib.crc32(str(attribute).encode()))
    try:
        check_size(type.shape)
        dtype = exact_dtype(type.element)
    except Fault:
        return attribute  # the run will say what is wrong with it
    if isinstance(type.element, FloatType):
        numbers = rng.random(type.element_count, np.float32) / max(1, math.prod(type.shape[1:]))
    else:
        numbers = rng.integers(0, 2, type.element_count).astype(np.float32)
    return OpaqueAttr(f'dense<"0x{numbers.astype(dtype).tobytes().hex()}">', type)
