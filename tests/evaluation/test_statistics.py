import numpy as np
import pytest
from scipy import stats

from permutext.evaluation import statistics


def make_tied_sample(seed, n):
    rng = np.random.default_rng(seed)
    ratings = rng.integers(6, size=n).astype(float)
    return ratings, (ratings * rng.normal(size=(2, 1)) + rng.normal(size=(2, n))).round(1)


@pytest.mark.parametrize("n", [5, 12, 65, 400])
@pytest.mark.parametrize("seed", range(3))
def test_spearman_and_its_p_equal_scipy(seed, n):
    ratings, cosines = make_tied_sample(seed, n)
    for rho, row in zip(statistics.compute_spearman(ratings, cosines), cosines, strict=True):
        expected = stats.spearmanr(ratings, row, alternative="greater")
        assert rho == pytest.approx(expected.statistic)
        assert statistics.compute_correlation_p(rho, n) == pytest.approx(expected.pvalue, abs=1e-12)


def test_perfect_correlations_have_extreme_p():
    assert statistics.compute_correlation_p(1.0, 10) == 0
    assert statistics.compute_correlation_p(-1.0, 10) == 1


def test_weighted_ranks_equal_ranking_the_sample_itself():
    ratings, cosines = make_tied_sample(0, 40)
    samples = np.random.default_rng(1).integers(40, size=(20, 40))
    multiplicities = np.array([np.bincount(sample, minlength=40) for sample in samples], float).T
    actual = statistics._correlate_ranks(
        statistics._compute_ranks(ratings, cosines), multiplicities
    )
    expected = [[stats.spearmanr(ratings[s], row[s]).statistic for s in samples] for row in cosines]
    assert actual == pytest.approx(np.array(expected))


def test_the_interval_agrees_with_scipys_bootstrap():
    ratings, cosines = make_tied_sample(2, 150)

    def compute_rho(x, y, axis):
        ranks = stats.rankdata(x, axis=axis), stats.rankdata(y, axis=axis)
        return stats.pearsonr(*ranks, axis=axis).statistic

    expected = stats.bootstrap(
        (ratings, cosines[0]), compute_rho, paired=True, method="percentile", random_state=0
    ).confidence_interval
    samples = statistics.bootstrap_spearman(ratings, cosines)[0]
    assert statistics.compute_percentile_interval(samples) == pytest.approx(expected, abs=0.015)


def test_pearson_and_its_interval_agree_with_scipy():
    values, predictions = make_tied_sample(2, 150)
    expected = stats.pearsonr(values, predictions[0])
    method = stats.BootstrapMethod(n_resamples=2000, method="percentile", rng=0)
    assert statistics.compute_pearson(values, predictions)[0] == pytest.approx(expected.statistic)
    samples = statistics.bootstrap_pearson(values, predictions)[0]
    assert statistics.compute_percentile_interval(samples) == pytest.approx(
        expected.confidence_interval(method=method), abs=0.02
    )


def test_the_bootstrap_is_seeded_and_ignores_the_order_of_items():
    ratings, cosines = make_tied_sample(0, 50)
    order = np.random.default_rng(0).permutation(50)
    shuffled = statistics.bootstrap_spearman(ratings[order], cosines[:, order])
    assert np.array_equal(statistics.bootstrap_spearman(ratings, cosines), shuffled)


def test_the_paired_bootstrap_seldom_finds_a_difference_between_equals():
    rng, p_values = np.random.default_rng(0), []
    for _ in range(100):
        ratings = rng.normal(size=40)
        samples = statistics.bootstrap_spearman(ratings, ratings + rng.normal(size=(2, 40)))
        p_values.append(statistics.compute_bootstrap_p(samples[0] - samples[1]))
    assert np.mean(np.array(p_values) < 0.05) <= 0.1
    assert 0.4 < np.mean(p_values) < 0.6


@pytest.mark.parametrize(("successes", "n"), [(0, 1), (1, 1), (0, 9), (20, 80), (51, 80), (50, 50)])
def test_binomial_statistics_equal_scipy(successes, n):
    expected = stats.binomtest(successes, n, 0.25, alternative="greater").pvalue
    assert statistics.compute_binomial_p(successes, n, 0.25) == pytest.approx(expected)
    two_tailed = stats.binomtest(successes, n)
    assert statistics.compute_mcnemar_p(successes, n - successes) == pytest.approx(
        two_tailed.pvalue
    )
    assert statistics.compute_wilson_interval(successes, n) == pytest.approx(
        two_tailed.proportion_ci(0.95, "wilson")
    )


def test_the_bootstrapped_difference_has_the_paired_mean_and_standard_error():
    differences = np.repeat([1, -1, 0], [30, 10, 160])
    samples = statistics.bootstrap_accuracy_difference(30, 10, 200)
    assert samples.mean() == pytest.approx(differences.mean(), abs=0.003)
    assert samples.std() == pytest.approx(stats.sem(differences), rel=0.06)
