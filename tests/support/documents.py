"""Hypothesis strategies for nearly valid documents. Pure noise fails a parser's first check."""

import copy
import functools

from hypothesis import strategies as st

AWKWARD = [
    "\0",
    "\r",
    "\r\n",
    "\n",
    "\ufeff",
    "\u2028",
    "\x1b[31m",
    "٣",
    "²",
    "İ",
    "\u017f",
    "9" * 5000,
]
NUMBERS = [0, 1, -1, 100, 2**31, 2**63, 10**400, 0.5, 1e308]


def spliced(*pieces, most=12):
    """Return a strategy for text made of these pieces, awkward ones and a little noise."""
    own = st.sampled_from(pieces)
    # `map` keeps the repeats apart, which weights the choice.
    piece = st.one_of(
        own, own.map(str), own.map(str), st.sampled_from(AWKWARD), st.text(max_size=3)
    )
    return st.lists(piece, max_size=most).map("".join)


def values(keys, *words):
    """Return a strategy for any JSON value whose objects have these keys."""
    scalars = st.sampled_from([None, True, False, "", *NUMBERS, *AWKWARD, *words])
    return st.recursive(
        scalars | st.text(max_size=5),
        lambda inner: (
            st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(keys), inner, max_size=4)
        ),
        max_leaves=6,
    )


def _places(value):
    """Yield the container and the key of every value in a document."""
    members = value.items() if isinstance(value, dict) else enumerate(value)
    for key, member in members:
        yield value, key
        if isinstance(member, dict | list):
            yield from _places(member)


@st.composite
def damaged(draw, valid, *words):
    """Draw a copy of `valid` with one or two parts, at any depth, removed or replaced."""
    document = copy.deepcopy(valid)
    keys = sorted({key for _, key in _places(valid) if isinstance(key, str)})
    for _ in range(draw(st.integers(1, 2))):
        if places := list(_places(document)):
            owner, key = places[draw(st.integers(0, len(places) - 1))]
            if draw(st.integers(0, 4)):
                owner[key] = draw(_values(tuple(keys), *words))
            else:
                del owner[key]
    return document


_values = functools.cache(values)
