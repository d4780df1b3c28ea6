"""The book: its pages, and in `tools` the code that builds it."""
