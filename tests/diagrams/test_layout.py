"""The call into Graphviz."""

import subprocess
import sys

FROM_THREADS = """
import sys
from concurrent.futures import ThreadPoolExecutor
import mlirlab

def drawn(number):
    program = f"func.func @main(%x: i32) -> i32 {{ %v{number} = arith.addi %x, %x : i32 return %x : i32 }}"
    return f"v{number}" in mlirlab.draw(mlirlab.parse(program)).svg

sys.setswitchinterval(1e-6)
with ThreadPoolExecutor(8) as pool:
    print(sum(pool.map(drawn, range(80))), "drawn", file=sys.stderr)
"""


def test_threads_can_draw_at_once_and_keep_their_standard_error():
    done = subprocess.run([sys.executable, "-c", FROM_THREADS], capture_output=True, text=True, check=True)
    assert done.stderr == "80 drawn\n"
