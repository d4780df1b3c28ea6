"""Panels that several widgets show."""
