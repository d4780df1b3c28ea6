"""Programs that hold every case of one kind, so that none is left to chance.

A pass on memory must notice all that can come between two accesses to a cell. Each case has its own buffer.
"""

BETWEEN = [
    "",
    "%r# = memref.load %m#[%c0] : !m",
    "memref.store %y, %m#[%c0] : !m",
    "%r# = memref.load %m#[%i] : !m",
    "memref.store %y, %m#[%i] : !m",
    "%w# = memref.subview %m#[0] [4] [1] : !m to !m\n%r# = memref.load %w#[%c0] : !m",
    "%w# = memref.subview %m#[0] [4] [1] : !m to !m\nmemref.store %y, %w#[%c0] : !m",
    "%r# = func.call @get(%m#) : (!m) -> i32",
    "func.call @put(%m#, %y) : (!m, i32) -> ()",
    "memref.copy %m#, %other# : !m to !m",
    "memref.copy %other#, %m# : !m to !m",
    "linalg.add ins(%m#, %m# : !m, !m) outs(%other# : !m)",
    "linalg.fill ins(%y : i32) outs(%m# : !m)",
    "scf.if %p {\nmemref.store %y, %m#[%c0] : !m\n}",
    "%r# = scf.if %p -> i32 {\n%in# = memref.load %m#[%c0] : !m\n"
    "scf.yield %in# : i32\n} else {\nscf.yield %x : i32\n}",
]
"""`#` stands for the number of the case. `%r#` is a number to return."""

AROUND = {
    "two stores": "memref.store %x, %m#[%c0] : !m\n{}\nmemref.store %z, %m#[%c0] : !m",
    "two loads": "%a# = memref.load %m#[%c0] : !m\n{}\n%b# = memref.load %m#[%c0] : !m",
    "a store and a load": "memref.store %x, %m#[%c0] : !m\n{}\n%b# = memref.load %m#[%c0] : !m",
    "a local buffer": "%m# = memref.alloca() : !m\n"
    + "".join(f"memref.store %x, %m#[%c{n}] : !m\n" for n in range(4))
    + "{}",
    "a loop": "%b# = scf.for %t = %c0 to %c2 step %c1 iter_args(%sum = %x) -> i32 {{\n"
    "%a = memref.load %m#[%c0] : !m\n%more = arith.addi %sum, %a : i32\n{}\nscf.yield %more : i32\n}}",
}

_HELPERS = """
func.func private @get(%m: !m) -> i32 {
  %c0 = arith.constant 0 : index
  %v = memref.load %m[%c0] : !m
  return %v : i32
}
func.func private @put(%m: !m, %v: i32) {
  %c0 = arith.constant 0 : index
  memref.store %v, %m[%c0] : !m
  return
}"""


def memory_program(around: str) -> str:
    """All cases of `BETWEEN`, each inside one of `AROUND`."""
    parameters, results = ["%x: i32", "%y: i32", "%z: i32", "%n: index", "%p: i1"], []
    lines = [f"%c{n} = arith.constant {n} : index" for n in range(4)] + ["%i = arith.remui %n, %c2 : index"]
    for number, between in enumerate(BETWEEN):
        text = AROUND[around].format(between)
        if "%m# =" not in text:
            parameters.append(f"%m{number}: !m")
        if "%other#" in text:
            parameters.append(f"%other{number}: !m")
        names = ["%b#"] if around == "a loop" else ["%a#", "%b#", "%r#"]
        results += [name.replace("#", str(number)) for name in names if f"{name} =" in text]
        lines.append(text.replace("#", str(number)))
    types = ", ".join(["i32"] * len(results))
    head = f"!m = memref<4xi32>\nfunc.func @main({', '.join(parameters)}) -> ({types}) {{"
    return "\n".join([head, *lines, f"return {', '.join(results)} : {types}", "}", _HELPERS])


def aliasing_program(around: str) -> str:
    """The access in between goes through another argument, and the caller passes one buffer for both."""
    signature = "(%m0: !m, %same: !m, %x: i32, %y: i32, %z: i32) -> i32"
    constants = [f"%c{n} = arith.constant {n} : index" for n in range(3)]
    if around == "two stores":
        between, result = "%r0 = memref.load %same[%c0] : !m", "%r0"
    else:
        between, result = "memref.store %y, %same[%c0] : !m", "%b0"
    body = AROUND[around].format(between).replace("#", "0")
    return f"""!m = memref<4xi32>
    func.func @main(%m: !m, %x: i32, %y: i32, %z: i32) -> i32 {{
      %r = func.call @both(%m, %m, %x, %y, %z) : (!m, !m, i32, i32, i32) -> i32
      return %r : i32
    }}
    func.func private @both{signature} {{
      {" ".join(constants)}
      {body}
      return {result} : i32
    }}"""


ALIASING = [aliasing_program(around) for around in AROUND if around != "a local buffer"]

INDICES = """!m = memref<2x2xi32>
func.func @main(%a: !m, %b: !m, %c: !m, %x: i32, %y: i32, %n: index, %k: index) -> (i32, i32, i32, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %i = arith.remui %n, %c2 : index
  %j = arith.remui %k, %c2 : index
  %r = memref.load %c[%c0, %c0] : !m
  %s = memref.load %c[%c0, %c1] : !m
  %t = memref.load %c[%i, %i] : !m
  %u = memref.load %c[%j, %j] : !m
  memref.store %x, %a[%c0, %c0] : !m
  memref.store %y, %a[%c0, %c1] : !m
  memref.store %x, %b[%i, %i] : !m
  memref.store %y, %b[%j, %j] : !m
  return %r, %s, %t, %u : i32, i32, i32, i32
}"""
"""Accesses whose indices are nearly the same."""

LOOPS = """func.func @main(%x: index, %y: index, %n: index) -> (index, index, index, index) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %below = arith.constant -2 : index
  %start = arith.remui %n, %c3 : index
  %outside = scf.for %i = %start to %c2 step %c1 iter_args(%a = %x) -> index {
    scf.yield %y : index
  }
  %swapped:2 = scf.for %i = %start to %c3 step %c1 iter_args(%a = %x, %b = %y) -> (index, index) {
    scf.yield %b, %a : index, index
  }
  %total = scf.for %i = %below to %start step %c1 iter_args(%sum = %x) -> index {
    %more = arith.addi %sum, %i : index
    scf.yield %more : index
  }
  return %outside, %swapped#0, %swapped#1, %total : index, index, index, index
}"""
"""Loops that yield a value from outside, swap what they carry, or start below zero."""

NARROW_COUNTER = """func.func @main(%x: i32, %n: i32) -> i32 {
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %seven = arith.constant 7 : i32
  %end = arith.remui %n, %seven : i32
  %total = scf.for %i = %one to %end step %two iter_args(%sum = %x) -> i32 : i32 {
    %more = arith.addi %sum, %i : i32
    scf.yield %more : i32
  }
  return %total : i32
}"""
"""A counter need not be an index."""
