"""The offline pages that commands write."""
