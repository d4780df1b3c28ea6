"""A file as people save or paste it gives the same result as a clean one."""

import subprocess

import pytest

import mlirlab
from mlirlab.ir import Source
from support.corpus import FILES

TEXT = FILES["analysis/cases/scratch-is-read.22.mlir"].read_text() + "// café\n"
VARIANTS = {
    "byte order mark": TEXT.encode("utf-8-sig"),
    "CRLF": TEXT.replace("\n", "\r\n").encode(),
    "CR": TEXT.replace("\n", "\r").encode(),
    "UTF-16": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 with no mark": TEXT.encode("utf-16-le"),
    "UTF-16, big end first": ("\ufeff" + TEXT).encode("utf-16-be"),
    "Windows-1252": TEXT.encode("cp1252"),
    "colour codes": TEXT.replace("tensor.insert", "\x1b[1;32mtensor.insert\x1b[0m"),
    "tabs": TEXT.replace("  ", "\t").encode(),
    "no final newline": TEXT.rstrip().encode(),
    "pasted text with a mark": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "a lit test": f'// RUN: mlir-opt %s | FileCheck %s\n// CHECK: "{{{{.*}}}} %[[X:.*]]\n{TEXT}// -----\n',
}


@pytest.mark.parametrize("name", VARIANTS)
def test_it_is_the_same_program(name):
    assert str(mlirlab.parse(VARIANTS[name])) == str(mlirlab.parse(TEXT))


def test_of_the_dumps_after_each_pass_the_last_is_read(mlir_opt):
    command = [mlir_opt().path, "--cse", "--canonicalize", "--mlir-print-ir-after-all"]
    done = subprocess.run(command, input=TEXT, capture_output=True, text=True, check=True)
    assert done.stderr.count("IR Dump") == 2
    assert str(mlirlab.parse(done.stderr)) == str(mlirlab.parse(done.stdout))


def test_bytecode_is_named():
    with pytest.raises(mlirlab.Error, match="bytecode"):
        mlirlab.parse(b"ML\xefR\x0d")


def test_a_piece_of_a_file_keeps_its_line_numbers():
    with pytest.raises(mlirlab.Error) as raised:
        mlirlab.parse(Source("\n?", "f.mlir", first_line=10))
    assert raised.value.line == 11
