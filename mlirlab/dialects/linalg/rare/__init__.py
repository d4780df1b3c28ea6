"""Ops that no lesson uses: packing and Winograd. A reader can skip this folder."""
