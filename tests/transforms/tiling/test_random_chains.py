"""Random chains against the untiled program and against real MLIR. MLIRLAB_CHAINS=500 runs more of them."""

import os
import random
import subprocess
from collections import Counter

import numpy as np
import pytest

import mlirlab
from mlirlab.tools.random_programs.chains import random_case, random_chain
from mlirlab.tools.random_programs.varied_chains import buffer_case, varied_case
from mlirlab.tools.script import apply_script
from mlirlab.transforms.cleanup import canonicalize, cse
from mlirlab.transforms.tiling import fuse

COUNT = int(os.environ.get("MLIRLAB_CHAINS", "60"))
SPLIT = "// -----\n"


def real(tool, release, texts, *flags):
    command = [tool(f"mlir-opt-{release}"), "--split-input-file", *flags]
    done = subprocess.run(command, input=SPLIT.join(texts), capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[:2000]
    return done.stdout


def results(module, size):
    """Small whole numbers keep the sums nearly exact, in whatever order they are taken."""
    return np.array(mlirlab.run(module, "main", *np.random.default_rng(0).integers(-2, 4, (3, size, size))))


def same(first, second):
    """Errors that feed on themselves can overflow, and must then do so in both."""
    return np.allclose(first, second, rtol=1e-5, equal_nan=True)


def test_release_22_keeps_the_results_unless_it_warns(tool):
    cases = [random_case(seed) for seed in range(COUNT)]
    theirs = real(tool, 22, [text for text, _ in cases], "--transform-interpreter").split(SPLIT)
    printed, warned, wrong = [], 0, 0
    for seed, ((text, size), their_text) in enumerate(zip(cases, theirs, strict=True)):
        module = mlirlab.parse(text)
        tiled = apply_script(module, 22)
        ours, right = results(tiled.module, size), results(module, size)
        assert tiled.warnings or same(ours, right), f"seed {seed} is silently wrong"
        assert same(ours, results(mlirlab.parse(their_text), size)), f"seed {seed} differs from MLIR"
        cleaned = cse(canonicalize(tiled.module).module).module
        assert same(ours, results(cleaned, size)), f"seed {seed} is changed by the clean-ups"
        printed += [str(tiled.module), str(cleaned)]
        warned, wrong = warned + bool(tiled.warnings), wrong + (not same(ours, right))
    real(tool, 22, printed)
    print(f"{COUNT} chains: {warned} with a warning, {wrong} of them wrong on this input")
    assert 0 < warned / 2 < wrong < COUNT / 3, "the warnings should be rare, and mostly deserved"


def plain_case(seed):
    text, size = random_case(seed)
    return text, [(size, size)] * 3


def is_right(original, module, shapes, release):
    """On tensors and after that release's bufferization: the same numbers, and no race."""

    def arguments():
        return [np.random.default_rng(n).integers(1, 5, shape).astype("f") for n, shape in enumerate(shapes)]

    wanted = mlirlab.run(original, "main", *arguments())
    for program in (module, mlirlab.bufferize(module, release).module):
        try:
            if not same(wanted, mlirlab.run(program, "main", *arguments())):
                return False
        except mlirlab.Error:  # such as a slice that is out of bounds
            return False
        has_threads = any(op.name == "scf.forall" for op in program.walk())
        if has_threads and mlirlab.races(program, "main", *arguments()):
            return False
    return True


@pytest.mark.parametrize("make", [plain_case, varied_case, buffer_case])
def test_the_default_is_right_and_is_mlir_22_where_that_is_right(make, tool):
    tally, printed = Counter(), []
    for seed in range(COUNT):
        text, shapes = make(seed)
        module = mlirlab.parse(text)
        try:
            theirs = apply_script(module, 22).module
        except mlirlab.Error:  # the script asks for a fusion that cannot be done
            continue
        try:
            ours = apply_script(module).module
        except mlirlab.Error as error:
            if not error.line or "release=22" not in error.message:
                raise
            change = "refused"
        else:
            assert is_right(module, ours, shapes, None), f"seed {seed}"
            change = "same" if str(ours) == str(theirs) else "changed"
            printed.append(str(ours))
        tally["right" if is_right(module, theirs, shapes, 22) else "wrong", change] += 1
    real(tool, 22, printed)
    print(f"\n{make.__name__}:", *(f"22 is {was}, {now}: {n};" for (was, now), n in sorted(tally.items())))
    assert tally["wrong", "changed"] + tally["wrong", "refused"] > 0
    # A program with dynamic sizes can be right on this input and wrong on a larger one.
    assert tally["right", "same"] > 5 * (tally["right", "changed"] + tally["right", "refused"])


@pytest.mark.parametrize("release", [15, 16])
def test_old_releases_give_the_numbers_of_the_real_ones(release, tool):
    """Their test pass fuses with tiles of 10 by 20, at the op that has the attribute."""
    mark, wrong = '__internal_linalg_transform__ = "fusion"', 0
    kinds = ["matmul", "fill", "transpose", "indexed"]
    for seed in range(COUNT // 3):
        text, _ = random_chain(random.Random(seed), 25, mark=mark, kinds=kinds)
        theirs = real(
            tool, release, [text], "-test-tiling-interface=tile-consumer-and-fuse-producer-using-scf-for"
        )
        module = mlirlab.parse(text)
        (last,) = (op for op in module.walk() if "__internal_linalg_transform__" in op.attrs)
        fused = fuse(module, last, [10, 20], release=release)
        assert same(results(fused.module, 25), results(mlirlab.parse(theirs), 25)), f"seed {seed}"
        if not same(results(fused.module, 25), results(module, 25)):
            wrong += 1
            assert fused.warnings, f"seed {seed}"
            assert not mlirlab.check(module, fused.module).ok
    assert bool(wrong) == (release == 15)
