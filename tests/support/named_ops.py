"""A small function for each named op of a family. Its shapes do not come from our maps."""

from mlirlab.dialects.linalg import windows

SIZES = {"n": 1, "c": 2, "f": 3, "g": 2, "m": 2}
IMAGE, WINDOW = {"d": 4, "h": 7, "w": 6}, {"d": 1, "h": 2, "w": 3}
STRIDES, DILATIONS = {"d": 3, "h": 2, "w": 1}, {"d": 1, "h": 3, "w": 2}


def sliding(image, window, output, element="f32"):
    space = [letter for letter in image if letter in IMAGE]
    steps = {"strides": STRIDES, "dilations": DILATIONS}
    attrs = ", ".join(
        f"{key} = dense<{[by[x] for x in space]}> : tensor<{len(space)}xi64>" for key, by in steps.items()
    )
    places = {x: (IMAGE[x] - 1 - (WINDOW[x] - 1) * DILATIONS[x]) // STRIDES[x] + 1 for x in IMAGE}
    pairs = ((image, IMAGE), (window, WINDOW), (output, places))
    return f"{{{attrs}}}", element, [[(SIZES | sizes)[x] for x in letters] for letters, sizes in pairs]


CASES = {}
"""From an op's name to its attributes, its element type and the shapes of its operands."""
for layout in windows.CONVOLUTIONS:
    _, image, window = layout.split("_")
    CASES[f"conv_{layout}"] = sliding(image, window, image.replace("c", "f"))
for layout in windows.DEPTHWISE:
    _, image, window = layout.split("_")
    CASES[f"depthwise_conv_{layout}"] = sliding(image, window, image + ("m" if "m" in window else ""))
for image, kinds in windows.POOLINGS.items():
    for kind in kinds:
        window = [letter for letter in image if letter in IMAGE]
        CASES[f"pooling_{image}_{kind}"] = sliding(
            image, window, image, "i32" if "unsigned" in kind else "f32"
        )
for rank in (1, 2, 3):
    CASES[f"conv_{rank}d"] = "", "f32", [[4] * rank, [2] * rank, [3] * rank]
for name in (
    "abs",
    "ceil",
    "floor",
    "negf",
    "erf",
    "log",
    "reciprocal",
    "round",
    "rsqrt",
    "sqrt",
    "square",
    "tanh",
):
    CASES[name] = "", "f32", [[6], [6]]
CASES |= {
    "min": ("", "i32", [[6]] * 3),
    "powf": ("", "f32", [[6]] * 3),
    "vecmat": ("", "f32", [[2], [2, 3], [3]]),
    "batch_matvec": ("", "f32", [[2, 3, 4], [2, 4], [2, 3]]),
    "batch_vecmat": ("", "f32", [[2, 4], [2, 4, 3], [2, 3]]),
}


def function(name):
    attrs, element, shapes = CASES[name]
    *types, out = (f"tensor<{'x'.join(map(str, shape))}x{element}>" for shape in shapes)
    inputs = ["%a", "%b"][: len(types)]
    parameters = ", ".join(map(": ".join, zip(inputs, types, strict=True)))
    return f"""func.func @on_{name}({parameters}, %out: {out}) -> {out} {{
      %r = linalg.{name} {attrs} ins({", ".join(inputs)} : {", ".join(types)}) outs(%out : {out}) -> {out}
      return %r : {out}
    }}"""
