"""From parallel loops to GPU kernels, and changes to the memory of a kernel."""

from mlirlab.transforms.gpu.edits import add_attribution
from mlirlab.transforms.gpu.mapping import map_to_gpu
from mlirlab.transforms.gpu.staging import stage

__all__ = ["add_attribution", "map_to_gpu", "stage"]
