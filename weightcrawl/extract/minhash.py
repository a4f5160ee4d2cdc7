"""Bottom-k MinHash signatures of a text's lines, to compare texts without storing them."""

from array import array
from collections.abc import Iterable, Set

from xxhash import xxh32_intdigest

_SAMPLE_COUNT = 48  # lines; trades accuracy against stored size. Stored signatures depend on it
# These bits of a sample hold the line's length in bytes, and the others its hash.
_WEIGHT_MASK = 0xFFF
_HASH_MASK = ~_WEIGHT_MASK


def compute_signature(text: str) -> bytes:
    """Return the signature of `text`: a 32-bit sample for each of its lowest line hashes."""
    lines = text.encode(errors="replace").split(b"\n") if text else []
    sizes = dict(zip(map(xxh32_intdigest, lines), map(len, lines), strict=True))
    lowest_hashes = sorted(sizes)[:_SAMPLE_COUNT]
    samples = [
        key & _HASH_MASK | (size if (size := sizes[key]) < _WEIGHT_MASK else _WEIGHT_MASK)
        for key in lowest_hashes
    ]
    return array("I", samples).tobytes()


def get_samples(signature: bytes) -> array[int]:
    """Return the samples of `signature`, in ascending order of hash."""
    return array("I", signature)


def sum_weights(samples: Iterable[int]) -> int:
    """Return the total length in bytes of the lines that `samples` represent."""
    return sum(map(_WEIGHT_MASK.__and__, samples))


def estimate_similarity(one: bytes, other: bytes, ignored: Set[int] = frozenset()) -> float:
    """Estimate the fraction of the longer text that two signatures share, from 0 to 1.

    `one` and `other` are the signatures. Samples in `ignored` count for neither text.
    """
    sample_arrays = get_samples(one), get_samples(other)
    # A full signature has no information about hashes above its last sample.
    max_sample = min(
        (samples[-1] for samples in sample_arrays if len(samples) == _SAMPLE_COUNT), default=1 << 32
    )
    first, second = (
        {key for key in samples if key <= max_sample} - ignored for samples in sample_arrays
    )
    total = max(sum_weights(first), sum_weights(second))
    return sum_weights(first & second) / total if total else 0.0
