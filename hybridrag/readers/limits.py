"""How much a reader accepts. docs/formats.md states the same figures."""

from hybridrag.readers.model import Unreadable

MIB = 1 << 20

DOCUMENT_FILE_BYTES = 256 * MIB
# These hold no pictures, and a character takes four bytes at most.
SOURCE_FILE_BYTES = 20 * MIB
# docutils takes up to 300 times a file's size in memory.
RST_FILE_BYTES = 4 * MIB
# Records are streamed, so their files may be far larger.
RECORDS_FILE_BYTES = 16 * 1024 * MIB
# One line of JSON Lines: the longest body, with its passages and their vectors.
RECORD_CHARACTERS = 128 * MIB
BODY_CHARACTERS = 5_000_000
ID_BYTES = 512
TABLE_CELLS = 1_000_000
TAGS = 3_000_000

# Prose compresses about 4 to 1 and Word's XML about 30 to 1; a bomb reaches 1,000.
EXPANSION_RATIO = 200
EXPANSION_ALWAYS_ALLOWED = 32 * MIB

PARSER_SECONDS = 120
PARSER_MEMORY_BYTES = 1024 * MIB
PROBLEMS_PER_FILE = 20


def expanded_bytes(compressed: int, ceiling: int) -> int:
    return min(ceiling, max(EXPANSION_ALWAYS_ALLOWED, compressed * EXPANSION_RATIO))


def check(count: int, limit: int, what: str, advice: str = "Split it.") -> None:
    if count > limit:
        raise Unreadable(f"has more than {limit:,} {what}. {advice}")


def in_mib(size: int) -> str:
    return f"{size / MIB:,.0f} MiB"
