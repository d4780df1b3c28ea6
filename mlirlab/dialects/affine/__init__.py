"""Index arithmetic through affine maps."""
