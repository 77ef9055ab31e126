"""How much a file may ask of a reader. Each bound is far above real use, and a file past one is refused whole."""

from neonsoul.core.errors import UnreadableError

MIB = 2**20
NOTE_BYTES = 64 * MIB
NOTE_LINE = MIB  # characters
TRANSCRIPT_BYTES = 2048 * MIB
DECOMPRESSED_BYTES = 512 * MIB
RECORD_BYTES = 64 * MIB  # a line or a row, which may hold images
RECORDS = 5_000_000
JSON_DEPTH = 200
YAML_DEPTH = 50


def refuse_past(size: int, limit: int, what: str) -> None:
    if size > limit:
        bound = f"{limit // MIB:,} MiB" if limit % MIB == 0 else f"{limit:,}"
        raise UnreadableError(f"{what} is past the limit of {bound}; split it, or exclude it in the settings")
