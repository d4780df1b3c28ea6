"""From parallel loops to GPU kernels, and changes to the memory of a kernel."""
