import math
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orvos_core import Reservoir
from orvos_core.types.reservoir import dense_to_sparse

REFERENCE = {
    33: "1 3 4 6 8 10 12 13 15 16 18 19 20 22 23 24 25 26 27 28 28 29 30 30 31 31 "
    "32 32 32 32 32 33",
    1000: "1 64 125 184 242 297 350 401 450 496 541 584 624 663 699 733 766 796 824 850 874 896 "
    "915 933 949 962 974 983 990 995 998 1000",
}


def filled(n, **options):
    reservoir = Reservoir(**options)
    for number in range(1, n + 1):
        reservoir.append(number)
    return reservoir


@pytest.mark.parametrize("n", REFERENCE)
def test_reads_the_reference_indices(n):
    assert filled(n).read() == [int(word) for word in REFERENCE[n].split()]


@pytest.mark.parametrize("n", [0, 1, 32])
def test_a_short_history_is_read_whole(n):
    assert filled(n).read() == list(range(1, n + 1))


@given(st.integers(65, 10**9), st.integers(2, 64))
def test_matches_the_formula_in_exact_fractions(n, size):
    phi = [1 - (1 - Fraction(k, size - 1)) ** 2 for k in range(size)]
    assert dense_to_sparse(n, size) == [math.floor(p * (n - 1)) + 1 for p in phi]


@given(st.integers(1, 3000), st.integers(32, 128))
def test_stays_bounded_and_close_to_the_exact_read(n, capacity):
    reservoir = filled(n, capacity=capacity)
    read = reservoir.read()
    assert len(reservoir) == min(n, capacity)
    assert (read[0], read[-1]) == (1, n)
    assert read == sorted(read)
    errors = [abs(got - exact) for got, exact in zip(read, dense_to_sparse(n), strict=True)]
    assert max(errors) <= (0 if n <= capacity else 4 * n / capacity)


def test_refuses_a_read_larger_than_the_store():
    with pytest.raises(ValueError, match="read_size"):
        Reservoir(read_size=32, capacity=16)
