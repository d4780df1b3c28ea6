"""From text to IR and back.

`lexer` cuts the text into tokens, `parser` gives them to lark, `tree` builds what lark recognizes, and
`reader` resolves the names. `printer` goes the other way. Dialects add their ops through `forms`.
"""

from mlirlab.syntax.listing import Listing, listing
from mlirlab.syntax.printer import print_op
from mlirlab.syntax.reader import read

__all__ = ["Listing", "listing", "print_op", "read"]
