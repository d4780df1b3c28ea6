"""A run as a picture.

Data flows one way. `run.py` reads the record of a run as touches of the arrays in `cells.py`. `pairing.py`
finds each touch's twin in a run that is right, and `marks.py` marks those that differ. `steps.py` groups
the touches, and `replay.py` holds all that together with the verdict of `ending.py`. From a replay come
the sentences of `captions.py`, the lines of `listing.py`, and the moments of `picture.py`.

`layout.py` gives everything its place, with `bands.py` for the rows of arrays. `film.py` draws each moment
from `contents.py`, `faces.py` and `arrows.py`, and `standalone.py` makes a file of it.
"""
