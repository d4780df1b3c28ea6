"""`bufferization.to_buffer` used to be `bufferization.to_memref`."""

from mlirlab.dialects.spellings import renamed

renamed("bufferization.to_memref", "bufferization.to_buffer")
