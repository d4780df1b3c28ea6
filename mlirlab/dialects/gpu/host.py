"""What a host does around its launches: it allocates, copies, frees and waits."""

from mlirlab.dialects.gpu.launch import (
    define_async,
)
from mlirlab.dialects.memref.ops import verify_alloc, verify_copy
from mlirlab.interfaces.ods import (
    INDICES,
    RANKED_MEMREF,
    define,
    flag,
)
from mlirlab.interfaces.ops import EFFECTS, VERIFY, always
from mlirlab.ir import (
    TypeConstraint,
    UnrankedType,
    is_memref,
)

define_async(
    "gpu.alloc",
    "{{$hostShared}} ($dynamicSizes){{[$symbolOperands]}} attr-dict : type($memref)",
    {"dynamicSizes": INDICES, "symbolOperands": INDICES},
    {"memref": RANKED_MEMREF},
    properties={"hostShared": flag("host_shared")},
)
define_async("gpu.wait", "attr-dict", {})
define_async("gpu.dealloc", "$memref attr-dict : type($memref)", {"memref": RANKED_MEMREF})
define_async(
    "gpu.memcpy",
    "$dst, $src : type($dst), type($src) attr-dict",
    {"dst": RANKED_MEMREF, "src": RANKED_MEMREF},
)
UNRANKED = TypeConstraint("unranked memref", lambda type: is_memref(type) and isinstance(type, UnrankedType))
define("gpu.host_register", "$value attr-dict : type($value)", operands={"value": UNRANKED})
EFFECTS.register("gpu.alloc")(always({"allocate"}))
EFFECTS.register("gpu.dealloc")(always({"free"}))
EFFECTS.register("gpu.memcpy")(always({"read", "write"}))
VERIFY.register("gpu.alloc")(verify_alloc)
VERIFY.register("gpu.memcpy")(verify_copy)
