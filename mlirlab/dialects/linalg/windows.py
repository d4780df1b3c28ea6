"""Convolutions and poolings: ops that slide a window over an image. Their names spell out their maps.

In `conv_2d_nhwc_hwcf`, the image has the dimensions `nhwc` and the filter `hwcf`. The letters are `n` for
the batch, `d`, `h` and `w` for space, `c` for the channel, `f` for the filter, `g` for the group and `m`
for the multiplier. Here, a capital stands for a position within the window.
"""

from functools import lru_cache, partial

from mlirlab.dialects.linalg import bodies
from mlirlab.dialects.linalg.named import named
from mlirlab.interfaces.ods import maybe
from mlirlab.ir import I64, AffineExpr, AffineMap, Attribute, DenseAttr, Dim, FloatType, Op, Property, Value

SPACE = "dhw"
CONVOLUTIONS = [
    *("1d_ncw_fcw", "1d_nwc_wcf", "2d_nchw_fchw", "2d_nhwc_fhwc", "2d_nhwc_hwcf", "2d_ngchw_fgchw"),
    *("2d_ngchw_gfchw", "2d_nhwgc_gfhwc", "3d_ncdhw_fcdhw", "3d_ndhwc_dhwcf"),
]
DEPTHWISE = [
    *("1d_ncw_cw", "1d_nwc_wc", "1d_nwc_wcm", "2d_nchw_chw", "2d_nhwc_hwc", "2d_nhwc_hwcm"),
    *("3d_ncdhw_cdhw", "3d_ndhwc_dhwc", "3d_ndhwc_dhwcm"),
]
POOLINGS = {
    "ncw": ["sum", "max"],
    "nchw": ["sum", "max"],
    "nwc": ["sum", "max", "min", "max_unsigned", "min_unsigned"],
    "nhwc": ["sum", "max", "min", "max_unsigned", "min_unsigned"],
    "ndhwc": ["sum", "max", "min"],
}


def windowed(name: str, image: str, window: str, output: str, recipe: bodies.Recipe, loops: str = "") -> None:
    """Unless `loops` says otherwise, they are those of the output and then the rest of the window's."""
    window = "".join(letter.upper() if letter in SPACE else letter for letter in window)
    order = list(dict.fromkeys(loops or output + window))
    space = _space(image)
    dims = {letter: Dim(position) for position, letter in enumerate(order)}

    @lru_cache(maxsize=64)
    def maps(strides: DenseAttr | None, dilations: DenseAttr | None) -> list[AffineMap]:
        reads: dict[str, AffineExpr] = dict(dims)
        steps = [given.integers() if given else [1] * len(space) for given in (strides, dilations)]
        for letter, stride, dilation in zip(space, *steps, strict=True):
            reads[letter] = dims[letter] * stride + dims[letter.upper()] * dilation
        operands = ([reads[x] for x in image], [dims[x] for x in window], [dims[x] for x in output])
        return [AffineMap(len(order), 0, tuple(results)) for results in operands]

    def fits(value: Attribute) -> bool:
        return isinstance(value, DenseAttr) and (value.type.shape, value.type.element) == ((len(space),), I64)

    steps = maybe(Property(f"64-bit signless int elements attribute of shape [{len(space)}]", fits))
    properties = {"strides": steps, "dilations": steps} if image != space else {}

    def maps_of(op: Op) -> list[AffineMap]:
        return maps(*(op.attrs.get(key) if properties else None for key in ("strides", "dilations")))

    named(f"linalg.{name}", 2, maps_of, recipe, properties)


def _space(letters: str) -> str:
    return "".join(letter for letter in letters if letter in SPACE)


def _pool(kind: str, body: bodies.Body) -> Value:
    """The window only gives its shape. Its elements are never read."""
    if kind.endswith("unsigned") and isinstance(body.output.type, FloatType):
        raise body.op.error(f"unsupported operation: {kind} on floats")
    function = {"sum": "add", "max": "max_signed", "min": "min_signed"}.get(kind, kind)
    return body.apply(function, body.output, body.cast(body.inputs[0]))


for _letters in ("w", "hw", "dhw"):
    windowed(f"conv_{len(_letters)}d", _letters, _letters, _letters, bodies.multiply_add)

for _layout in CONVOLUTIONS:
    _, _image, _filter = _layout.split("_")
    windowed(f"conv_{_layout}", _image, _filter, _image.replace("c", "f"), bodies.multiply_add)

for _layout in DEPTHWISE:
    _rank, _image, _filter = _layout.split("_")
    _m = "m" if "m" in _filter else ""
    _loops = f"ndhw{_m}DHWc" if _rank == "3d" else f"n{_space(_image)}c{_m}{_space(_image).upper()}"
    windowed(f"depthwise_conv_{_layout}", _image, _filter, _image + _m, bodies.multiply_add, _loops)

for _image, _kinds in POOLINGS.items():
    for _kind in _kinds:
        windowed(f"pooling_{_image}_{_kind}", _image, _space(_image), _image, partial(_pool, _kind))
