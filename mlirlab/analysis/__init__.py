"""Analyses: they read a program, and return their evidence as plain data."""
