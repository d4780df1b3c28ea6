"""The manual describes the kinds of result in prose, which must agree with real results."""

import re
from pathlib import Path

import mlirlab
from support.lessons import run_lesson

PAGE = Path(__file__).parent.parent / "book" / "manual" / "python-api.md"


def test_each_described_member_exists():
    exchange, racing = run_lesson("04").exchange, mlirlab.bufferize(run_lesson("05").is_read, 15).module
    analysis, result = mlirlab.analyze(exchange), mlirlab.bufferize(exchange)
    (copy,) = analysis.copies
    experiment, decision = mlirlab.what_if(analysis, copy.use), analysis.by_use[copy.use]
    examples = [
        *(exchange, copy.use.op, copy.use.op.block, copy.value, copy.use, result, result.steps[0]),
        *(analysis, decision, decision.conflict, copy, experiment),
        *(mlirlab.account(exchange), mlirlab.account(exchange).copies[0], mlirlab.fix(exchange).evidence),
        *(experiment.verdict, experiment.verdict.counterexample),
        mlirlab.tile(run_lesson("06").product, "%r", [2]).evidence,
        mlirlab.outline(run_lesson("08").reverse).evidence[0],
        mlirlab.races(racing, "main", [10], [0, 0])[0],
        mlirlab.bisect(exchange, f"// -----// IR Dump After CSE (cse) //----- //\n{exchange}"),
        *(mlirlab.dominance(exchange), mlirlab.draw(exchange), mlirlab.release(22)),
        *(run_lesson("14").halve, mlirlab.check_pass(mlirlab.bufferize, exchange)),
    ]
    results = PAGE.read_text(encoding="utf-8").split("\n## Results\n")[1].split("\n## ")[0]
    for section in results.split("\n### ")[1:]:
        kind = section.partition("\n")[0]
        example = next(each for each in examples if kind in (base.__name__ for base in type(each).__mro__))
        members = re.findall(r"`\.(\w+)", section)
        assert [member for member in members if member not in dir(example)] == [], kind
