"""Models that stay loaded for the life of a Python worker."""

from functools import cache


@cache
def load_model(region: int, mib: int) -> bytes:
    return bytes([region + 1]) * (mib << 20)
