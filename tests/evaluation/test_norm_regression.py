import numpy as np
import pytest
from scipy.sparse import csr_array

from permutext.errors import InputError
from permutext.evaluation import norm_regression
from permutext.evaluation.norm_regression import fit_norms
from permutext.space.space import Space

WORDS = [f"w{index}" for index in range(200)]


def make_problem(dimensions, noise):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(len(WORDS), dimensions))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors, 3 + vectors @ rng.normal(size=dimensions) + rng.normal(0, noise, len(WORDS))


def test_the_fit_equals_ridge_regression_with_generalized_cross_validation():
    vectors, values = make_problem(8, 1.0)
    x, y = vectors - vectors.mean(axis=0), values - values.mean()
    candidates = []
    for penalty in norm_regression._PENALTIES * np.sum(x * x) / 8:
        projection = x @ np.linalg.solve(x.T @ x + penalty * np.eye(8), x.T)
        error = np.sum((y - projection @ y) ** 2) / (len(y) - 1 - np.trace(projection)) ** 2
        candidates.append((error, list(projection @ y + values.mean())))
    regression = fit_norms(Space(WORDS, 5 * vectors), WORDS, values)
    assert regression.predict(range(200)) == pytest.approx(min(candidates)[1], abs=1e-5)


def test_a_prediction_does_not_depend_on_its_own_value_or_the_order_of_words():
    vectors, values = make_problem(8, 0.1)
    space = Space(WORDS, vectors)
    expected = fit_norms(space, WORDS, values).cross_validated
    assert fit_norms(space, WORDS[::-1], values[::-1]).cross_validated[::-1] == pytest.approx(
        expected
    )
    values[0] += 100
    assert fit_norms(space, WORDS, values).cross_validated[0] == pytest.approx(expected[0])


def test_repeated_words_do_not_leak_into_their_own_prediction():
    space = Space(WORDS, make_problem(120, 0)[0])
    values = np.tile(np.random.default_rng(1).normal(size=200), 2)
    regression = fit_norms(space, [*WORDS, *map(str.upper, WORDS)], values)
    assert np.corrcoef(regression.cross_validated, values)[0, 1] < 0.2


@pytest.mark.parametrize("convert", [np.asarray, csr_array])
def test_wide_vectors_are_reduced_first(convert, monkeypatch):
    monkeypatch.setattr(norm_regression, "REDUCED_FEATURES", 10)
    vectors, values = make_problem(8, 0.01)
    space = Space(WORDS, convert(np.pad(vectors, ((0, 0), (2000, 0)))))
    regression = fit_norms(space, WORDS[:150], values[:150])
    assert np.corrcoef(regression.cross_validated, values[:150])[0, 1] > 0.99
    assert regression.predict(range(150, 200)) == pytest.approx(values[150:], abs=0.05)


def test_too_few_words_are_rejected():
    with pytest.raises(InputError, match=r"at least 10 .* not 3"):
        fit_norms(Space(WORDS[:3], np.eye(3)), WORDS[:3], [1, 2, 3])
