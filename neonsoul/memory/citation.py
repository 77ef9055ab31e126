"""Where an entry of the graph or the ledger comes from."""

from msgspec import Struct


class Citation(Struct, frozen=True):
    file: str
    line: int
    end_line: int
    quote: str = ""
    time: int = 0  # epoch milliseconds; 0 if the source has no date
