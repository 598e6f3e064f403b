"""Splitting rows into named parts."""

from collections.abc import Mapping

import numpy as np

from sigsift.checks import require_count, require_within
from sigsift.errors import InputError

DEFAULT_PARTS = {"stored": 60, "validation": 20, "test": 20}


def parse_parts(text: str) -> dict[str, float]:
    """Parts as a person types them.

    >>> parse_parts("80/20"), parse_parts("train=3, check=1")
    ({'stored': 80.0, 'test': 20.0}, {'train': 3.0, 'check': 1.0})
    """
    items = [item.rpartition("=") for item in text.replace("/", ",").replace(":", ",").split(",")]
    defaults = ["stored", "test"] if len(items) == 2 else [*DEFAULT_PARTS, *[""] * len(items)]
    names = [name.strip() or default for (name, _, _), default in zip(items, defaults, strict=False)]
    try:
        is_whole = len(items) > 1 or float(items[0][2].strip().removesuffix("%")) in (1, 100)  # not a bare 80
        if is_whole and all(names) and len(set(names)) == len(names):
            return {
                name: float(item[2].strip().removesuffix("%"))
                for name, item in zip(names, items, strict=True)
            }
    except ValueError:
        pass
    raise InputError(
        f"cannot read the split {text!r}; write it as 80/20, 60/20/20 or stored=70,early=15,late=15"
    )


def split_rows(
    n: int, parts: Mapping[str, float] = DEFAULT_PARTS, seed: int = 0, groups: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """The numbers of each part's rows, drawn at random in proportion to `parts`, less any of size 0.

    Every row is in exactly one part. So are all rows that have the same number in `groups`.

    >>> {name: len(rows) for name, rows in split_rows(10).items()}
    {'stored': 6, 'validation': 2, 'test': 2}
    """
    require_count(seed, "seed", least=0)
    for name, share in parts.items():
        require_within(share, f"the size of the part {name!r}", "[0, 1e15]")
    if not next(iter(parts.values()), 0):
        raise InputError("the first part is the stored one, and cannot be empty")
    parts = {name: share for name, share in parts.items() if share}
    groups = np.arange(n) if groups is None else np.unique(groups, return_inverse=True)[1]
    count, shares = int(groups.max(initial=-1)) + 1, np.cumsum(list(parts.values()))
    sizes = np.diff(np.round(count * shares / shares[-1]).astype(int), prepend=0)
    labels = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(parts)), sizes))[groups]
    return {name: np.flatnonzero(labels == k) for k, name in enumerate(parts)}
