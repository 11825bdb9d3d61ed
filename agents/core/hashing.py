"""The hash function for cache keys, fingerprints, checksums and seed derivation."""

import hashlib
from collections.abc import Buffer


def compute_hash(*parts: str | Buffer, separator: bytes = b"\0") -> str:
    """Return the SHA-256 hex digest of `parts` joined by `separator`. Text is encoded as UTF-8.

    Seeds and stored checksums derive from this value, so it must never change.

    >>> compute_hash("abc")[:16]
    'ba7816bf8f01cfea'
    >>> compute_hash("a", b"b") == compute_hash(b"a\\0b") != compute_hash("ab")
    True
    """
    hasher = hashlib.sha256()
    for index, part in enumerate(parts):
        if index:
            hasher.update(separator)
        hasher.update(part.encode() if isinstance(part, str) else part)
    return hasher.hexdigest()
