import numpy as np
import pytest

from sigsift.filters import normal


@pytest.mark.parametrize("n", [20, 54, 55, 300])
def test_correlating_in_blocks_gives_the_plain_sums(rng, monkeypatch, n):
    monkeypatch.setattr(normal, "_CACHED", 64)
    a, x = rng.standard_normal((n, 3)) + 1j * rng.standard_normal((n, 3)), rng.standard_normal((n, 2))
    plain = np.stack([a[lag:].conj().T @ x[: n - lag] for lag in range(5)], axis=1)
    assert np.allclose(normal.correlate(a, x, 5), plain)
