# The public surface, for type checkers and for `__init__.py` alike.
from .analysis.dominance import dominance as dominance
from .bisection import bisect as bisect
from .bounds import limits as limits
from .diagrams import draw as draw
from .ir import Error as Error
from .parsing import parse as parse
from .releases import release as release
from .runtime import Schedule as Schedule
from .runtime import check as check
from .runtime import races as races
from .runtime import run as run
from .transforms.accounting.account import account as account
from .transforms.bufferize import analyze as analyze
from .transforms.bufferize import bufferize as bufferize
from .transforms.bufferize.experiments import what_if as what_if
from .transforms.capture import capture as capture
from .transforms.cleanup import canonicalize as canonicalize
from .transforms.cleanup import cse as cse
from .transforms.fixing import fix as fix
from .transforms.gpu import add_attribution as add_attribution
from .transforms.gpu import map_to_gpu as map_to_gpu
from .transforms.gpu import stage as stage
from .transforms.outline import outline as outline
from .transforms.script import apply_script as apply_script
from .transforms.tiling import fuse as fuse
from .transforms.tiling import fuse_into as fuse_into
from .transforms.tiling import tile as tile
from .transforms.tiling import tile_forall as tile_forall

__version__: str
