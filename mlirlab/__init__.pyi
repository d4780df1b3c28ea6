# The public surface, for type checkers and for `__init__.py` alike.
from . import queries as queries
from .analysis.dominance import dominance as dominance
from .analysis.verifier import verify as verify
from .drawing import draw as draw
from .interfaces.patterns import pattern as pattern
from .ir import Error as Error
from .ir.limits import limits as limits
from .parsing import parse as parse
from .releases import release as release
from .runtime import Schedule as Schedule
from .runtime import races as races
from .runtime import run as run
from .tools.account.account import account as account
from .tools.bisect import bisect as bisect
from .tools.check import check as check
from .tools.check_pass import check_pass as check_pass
from .tools.fix import fix as fix
from .tools.script import apply_script as apply_script
from .tools.what_if import what_if as what_if
from .transforms.bufferize import analyze as analyze
from .transforms.bufferize import bufferize as bufferize
from .transforms.capture import capture as capture
from .transforms.cleanup import canonicalize as canonicalize
from .transforms.cleanup import cse as cse
from .transforms.gpu.edits import add_attribution as add_attribution
from .transforms.gpu.mapping import map_to_gpu as map_to_gpu
from .transforms.gpu.staging import stage as stage
from .transforms.outline import outline as outline
from .transforms.rewriting import rewrite as rewrite
from .transforms.tiling import fuse as fuse
from .transforms.tiling import fuse_into as fuse_into
from .transforms.tiling import tile as tile
from .transforms.tiling import tile_forall as tile_forall

__version__: str
