"""The path of an earlier release, which learners' copies of the lessons import."""

from mlirlab.interfaces.tiling import *  # noqa: F403
from mlirlab.interfaces.tiling import OffsetsAndSizes, TilingInterface, TilingResult

Box, Tile, Tileable = OffsetsAndSizes, TilingResult, TilingInterface
