"""The table of key regressors, against explicit refits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import cases, draw, least_squares, real_data

import parsimon as ps


def adjusted_r2(X, y, columns):
    mse, rank = least_squares(X, y, columns)
    return 1 - mse / y.var() * (len(y) - 1) / (len(y) - rank - 1)


def changes(X, y, groups):
    everything = list(range(X.shape[1]))
    rest = [[j for j in everything if j not in group] for group in groups]
    return np.array([adjusted_r2(X, y, kept) for kept in rest]) - adjusted_r2(X, y, everything)


def test_diabetes_equals_refits_and_the_published_inflation_factors():
    X, y = real_data("diabetes")
    table = ps.key_regressors(X, y)
    assert list(table.index) == list(X.columns)
    assert_allclose(table["adjr2_change"], changes(X, y, [[j] for j in range(10)]), atol=1e-12)
    published = [1.22, 1.28, 1.51, 1.46, 59.2, 39.2, 15.4, 8.89, 10.08, 1.48]
    assert_allclose(table["vif"], published, rtol=5e-3)
    assert list(table.index[table["collinear"]]) == ["s1", "s2", "s3", "s5"]
    assert_allclose(table["standardized"], table["coefficient"] * X.std(ddof=0) / y.std())


@cases("ols_longley*")
def test_longley_keeps_ten_digits(case, held):
    X, y = real_data("longley")
    table = ps.key_regressors(held(X.to_numpy()), y)
    assert_allclose(table["coefficient"], case["expected"]["coef"], rtol=1e-10)


def test_aliased_columns_and_groups():
    X, y = draw(60, 9, correlation=0.5)
    X[:, 3], X[:, 4:7], X[:, 7] = X[:, 0] + X[:, 1], np.eye(3)[np.arange(60) % 3], 0.1
    table = ps.key_regressors(X, y + X[:, 4], feature_groups={"factor": [4, 5, 6]})
    assert list(table.index) == ["x0", "x1", "x2", "x3", "factor", "x7", "x8"]
    groups = [[0], [1], [2], [3], [4, 5, 6], [7], [8]]
    assert_allclose(table["adjr2_change"], changes(X, y + X[:, 4], groups), atol=1e-12)
    assert list(table.index[np.isinf(table["vif"])]) == ["x0", "x1", "x3", "x7"]
    assert list(table.index[table["coefficient"].notna()]) == ["x2", "x8"]
    own, others, both = (
        np.linalg.det(np.corrcoef(X[:, columns].T))
        for columns in ([4, 5], [0, 1, 2, 8], [0, 1, 2, 4, 5, 8])
    )
    assert table.loc["factor", "vif"] == pytest.approx((own * others / both) ** 0.5)


def test_weights_are_repeated_rows(base):
    X, y = base
    counts = np.arange(60) % 4
    repeated = ps.key_regressors(X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(
        ps.key_regressors(X, y, sample_weight=counts).astype(float), repeated.astype(float)
    )


def test_too_few_rows_are_refused():
    with pytest.raises(ValueError, match="at least 12 distinct rows"):
        ps.key_regressors(*draw(11, 10))
