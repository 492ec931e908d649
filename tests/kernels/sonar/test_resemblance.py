import numpy as np
import pytest

from skerry.kernels import SkerryError
from skerry.kernels.sonar.resemblance import Resemblance, Signatures, best_shifts

OWNERS = np.int32([0, 0, 0, 2, 3, 3])  # Labels 1 and 4 have no exemplar.
LABELS = 5


def unit(values):
    return values / np.linalg.norm(values, axis=-1, keepdims=True)


def plain_signatures(rows, weights, ceilings):
    capped = np.minimum((rows[:, : len(weights)].astype(float) - 1) * weights, ceilings)
    return unit(capped - capped.mean(axis=1, keepdims=True))


def plain_scores(signatures, exemplars):
    """For each window and exemplar: the window's own correlation, the recent windows', and the cap on the latter."""
    age = np.subtract.outer(*[np.arange(len(signatures))] * 2)
    recent = unit(np.tril(0.8**age) @ signatures)
    alone, lately = signatures @ unit(exemplars.astype(float)).T, recent @ unit(exemplars.astype(float)).T
    return alone, 0.9 * lately, 2 * alone


def scene(cells):
    """Three ships' tonals, each heard for ten windows through noise that comes and goes."""
    rng = np.random.default_rng(cells)
    weights, ceilings = rng.uniform(0.5, 2, cells), rng.uniform(2, 6, cells)
    ships = 1 + rng.exponential(size=(len(OWNERS), cells + 3))  # A row goes on past its tonals.
    noise = rng.normal(size=(30, cells + 3)) * rng.uniform(0, 4, (30, 1))
    rows = (ships[np.repeat([1, 3, 5], 10)] + noise).astype(np.float32)
    exemplars = np.rint(127 * plain_signatures(ships, weights, ceilings)).astype(np.int8)
    return weights, ceilings, rows, {"exemplar": exemplars, "exemplar_label": OWNERS}


def follow(resemblance, rows):
    found = []
    for row in rows:
        resemblance.hear(row)
        found.append([resemblance.to(label) for label in range(LABELS)])
    return np.array(found)


@pytest.mark.parametrize("cells", [3, 8, 21, 200])
def test_signatures_match_the_plain_formula(cells):
    weights, ceilings, rows, _ = scene(cells)
    expected = plain_signatures(rows, weights, ceilings)
    np.testing.assert_allclose(Signatures(weights, ceilings).of(rows), expected, atol=1e-5)


@pytest.mark.parametrize("cells", [21, 64, 203])
def test_a_stream_matches_the_plain_formula_and_starts_afresh_after_a_reset(cells):
    weights, ceilings, rows, arrays = scene(cells)
    alone, lately, cap = plain_scores(plain_signatures(rows, weights, ceilings), arrays["exemplar"])
    scores = np.maximum(alone, np.minimum(lately, cap))
    assert all((case & (scores > 0.1)).any() for case in (scores == alone, scores == lately, scores == cap))
    expected = np.column_stack([scores[:, label == OWNERS].max(axis=1, initial=0) for label in range(LABELS)])
    resemblance = Resemblance(Signatures(weights, ceilings), arrays, LABELS)
    for _ in range(2):
        np.testing.assert_allclose(follow(resemblance, rows), expected, atol=1e-5)
        resemblance.reset()


def test_a_flat_spectrum_resembles_nothing():
    weights, ceilings, _, arrays = scene(21)
    assert not follow(Resemblance(Signatures(weights, ceilings), arrays, LABELS), np.ones((2, 21))).any()


def test_arrays_that_do_not_fit_are_refused():
    weights, ceilings, rows, arrays = scene(21)
    signatures = Signatures(weights, ceilings)
    for misuse in [
        lambda: Signatures(weights, ceilings[1:]),
        lambda: signatures.of(rows[:, :20]),
        lambda: Resemblance(signatures, arrays, 3),
        lambda: Resemblance(signatures, arrays | {"exemplar_label": OWNERS[::-1]}, LABELS),
        lambda: Resemblance(signatures, arrays | {"exemplar": arrays["exemplar"][:, 1:]}, LABELS),
        lambda: Resemblance(signatures, arrays, LABELS).hear(rows[0, :20]),
    ]:
        with pytest.raises(SkerryError):
            misuse()
    with pytest.raises(IndexError):
        Resemblance(signatures, arrays, LABELS).to(LABELS)


@pytest.mark.parametrize("lines", [0, 1, 9])
def test_lines_share_one_small_shift_and_what_is_left_a_large_one(lines):
    rng = np.random.default_rng(lines)
    table, places, weights = rng.normal(size=200), rng.integers(0, 160, lines), rng.uniform(size=lines)
    near_prior, far_prior = rng.uniform(0.7, 1, 5), rng.uniform(0.7, 1, 41)
    met = np.lib.stride_tricks.sliding_window_view(table, 41)[places] * weights[:, None]
    steady = met[:, 18:23].sum(axis=0) * near_prior
    gains = np.maximum(met - np.maximum(met[:, [18 + steady.argmax()]], 0), 0).sum(axis=0)
    following = (gains - np.median(gains)) * far_prior
    expected = steady.max() + following.max(), steady.argmax() - 2, following.argmax() - 20
    assert best_shifts(table, places, weights, near_prior, far_prior) == pytest.approx(expected, abs=1e-5)
    with pytest.raises(SkerryError, match="room"):
        best_shifts(table, [160], [1], near_prior, far_prior)
