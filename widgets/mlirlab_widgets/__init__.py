"""Widgets, the `%%mlir` cell magic and offline pages for mlirlab."""
