"""`bufferization.to_buffer` used to be `bufferization.to_memref`."""

from mlirlab.interfaces.ods import renamed

renamed("bufferization.to_memref", "bufferization.to_buffer", since=21)
