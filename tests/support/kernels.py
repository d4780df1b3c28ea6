"""Small GPU programs, and real MLIR's opinion of them."""

import subprocess
from pathlib import Path

KERNELS = Path(__file__).parent.parent / "runtime" / "kernels"


def kernel(name):
    return (KERNELS / f"{name}.mlir").read_text(encoding="utf-8")


def launch(body="", extras="", *, head="gpu.launch", blocks="%n", threads="%n", end="gpu.terminator"):
    """The text of a launch. It needs `%n` and `%c1` around it."""
    return f"""
    {head} blocks(%bx, %by, %bz) in (%gx = {blocks}, %gy = %c1, %gz = %c1)
        threads(%tx, %ty, %tz) in (%sx = {threads}, %sy = %c1, %sz = %c1) {extras} {{
      {body}
      {end}
    }}"""


def host(*parts, name="main"):
    """A function around some launches."""
    return f"""func.func @{name}(%n: index, %data: memref<?xf32>) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      {" ".join(parts)}
      return
    }}
    """


def real(program, text, *flags):
    command = [program, "--allow-unregistered-dialect", *flags]
    return subprocess.run(command, input=str(text), capture_output=True, text=True, check=False, timeout=60)


def as_printed(program, text, *flags):
    """What real MLIR prints, which does not depend on names or layout."""
    done = real(program, text, *flags)
    assert done.returncode == 0, f"{done.stderr}\n{text}"
    return done.stdout


def mapped_by_real_mlir(opt, text, block):
    script = f"""module attributes {{transform.with_named_sequence}} {{
      transform.named_sequence @__transform_main(%root: !transform.any_op) {{
        %f = transform.structured.match ops{{["func.func"]}} in %root
            : (!transform.any_op) -> !transform.any_op
        %l = transform.gpu.map_forall_to_blocks %f generate_gpu_launch
            : (!transform.any_op) -> !transform.any_op
        %m = transform.gpu.map_nested_forall_to_threads %l block_dims = {block}
            : (!transform.any_op) -> !transform.any_op
        transform.yield
      }}
    }}"""
    return as_printed(
        opt, str(text) + script, "--transform-interpreter", "--test-transform-dialect-erase-schedule"
    )
