"""Ways out that change the pipeline, and not the program. So they propose no edits, and `fix` makes none."""

from mlirlab.tools.account.account import Account
from mlirlab.tools.fix.edits import Rewrite

IDENTITY_OPTION = {"function_boundary_type_conversion": "identity-layout-map"}
IDENTITY_LAYOUT = Rewrite(
    "Give --one-shot-bufferize the option function-boundary-type-conversion=identity-layout-map",
    "MLIR then knows that each argument is row-major, and every caller must pass such a buffer.",
    lambda account, items: iter(()),
)
ELIMINATION = Rewrite(
    "Run --eliminate-empty-tensors before bufferization",
    "What was built on a tensor.empty and then copied is then built where it is needed.",
    lambda account, items: iter(()),
)


def may_change_layout(account: Account) -> bool:
    options = account.analysis.state.options
    is_identity = options.function_boundary_type_conversion in IDENTITY_OPTION.values()
    return options.bufferize_function_boundaries and not is_identity
