"""The module that holds a program."""
