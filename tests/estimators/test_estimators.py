"""The base that estimators share, through a few of them. Each one is in `test_battery.py`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import draw, real_data
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import parsimon as ps


@pytest.mark.parametrize("shape", [(4000, 150), (100, 6000)])
def test_a_read_only_memory_map_with_parallel_folds(tmp_path, shape):
    X, y = draw(*shape)
    np.save(tmp_path / "X.npy", X)
    model = ps.Lasso(n_jobs=2).fit(np.load(tmp_path / "X.npy", mmap_mode="r"), y)
    assert_allclose(model.tuning_.score, ps.Lasso(n_jobs=1).fit(X, y).tuning_.score, rtol=1e-10)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("model", [ps.Lasso(), ps.Lasso(alpha=0.1), ps.Ridge()], ids=repr)
def test_a_value_that_is_not_finite_names_its_argument(base, held, model, value):
    X, y = base
    bad_X, bad_y = X.copy(), y.copy()
    bad_X[7, 2] = bad_y[7] = value
    for arguments, name in [
        ((bad_X, y, None), "X"),
        ((bad_X, y, np.arange(60) != 7), "X"),
        ((X, bad_y, None), "y"),
        ((X, y, bad_y**2), "sample_weight"),
    ]:
        with pytest.raises(ValueError, match=f"Input {name} contains"):
            model.fit(held(arguments[0]), *arguments[1:])


@pytest.mark.parametrize("unit", [1e200, 1e-200])
def test_values_whose_squares_leave_float64_are_refused(base, held, unit):
    X, y = base
    with pytest.raises(ValueError, match="rescale"):
        ps.Lasso().fit(held(X * unit), y)


@pytest.mark.parametrize(
    "settings",
    [
        {"alpha": -1},
        {"alpha": np.nan},
        {"alpha": [1, 2]},
        {"alphas": 0},
        {"alphas": []},
        {"alphas": [1, -1]},
        {"bound": -1},
        {"bound": 1, "alpha": 1},
        {"l1_ratio": 2},
        {"l1_ratio": []},
        {"penalty_factor": [1, 1]},
        {"penalty_factor": [1, 1, 1, 1, 1, -1]},
        {"positive": "yes"},
        {"criterion": "best"},
        {"solver": "lars"},
        {"max_iter": 0},
        {"tol": -1},
        {"n_jobs": 0},
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(base, settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        ps.ElasticNet(**settings).fit(*base)


@pytest.mark.parametrize("frame", [lambda X: X, lambda X: pl.DataFrame(X.to_dict("list"))])
def test_frames_keep_their_names_and_are_never_matched_by_position(frame):
    X, y = real_data("diabetes")
    model = ps.Lasso(alpha=20).fit(frame(X), y)
    assert list(model.selected_) == list(model.get_feature_names_out()) == ["bmi", "bp", "s5"]
    assert_array_equal(model.transform(frame(X)), X[["bmi", "bp", "s5"]])
    for predictor in (model, model.path_, ps.lasso_path(frame(X), y)):
        with pytest.raises(ValueError, match="order"):
            predictor.predict(frame(X.iloc[:, ::-1]))


@pytest.mark.parametrize("labels", [range(6), [0.5, np.nan, 2, 3, 4, 5]], ids=str)
def test_a_path_holds_a_frame_to_labels_that_are_not_text(base, labels):
    X, y = base
    frame = pd.DataFrame(X, columns=list(labels))
    several = ps.PLS(2).fit(frame, np.column_stack([y, y**2]))
    for path in (ps.lasso_path(frame, y), ps.lars_path(frame, y), several.path_, *several.paths_):
        assert_allclose(path.predict(frame), path.predict(X))
        with pytest.raises(ValueError, match="order"):
            path.predict(frame.iloc[:, ::-1])


def test_the_summary_lists_what_was_kept_strongest_first():
    X, y = real_data("diabetes")
    model = ps.Lasso(alpha=20).fit(X, y)
    summary = model.summary()
    assert list(summary.index) == ["(intercept)", "bmi", "s5", "bp"]
    kept = X[summary.index[1:]]
    slopes = summary["coefficient"].iloc[1:]
    assert_allclose(summary["coefficient"].iloc[0] + kept @ slopes, model.predict(X))
    assert_allclose(summary["per_sd"].iloc[1:], slopes * kept.std(ddof=0))
    assert list(ps.Lasso(alpha=1e3).fit(X, y).summary().index) == ["(intercept)"]


def test_it_selects_inside_a_pipeline_and_a_search(base):
    pipeline = make_pipeline(ps.Lasso(), ps.Ridge(alpha=0.01))
    search = GridSearchCV(pipeline, {"lasso__alpha": [0.2, 1.2]}).fit(*base)
    assert search.best_params_ == {"lasso__alpha": 0.2}
    assert search.best_estimator_[-1].n_features_in_ == search.best_estimator_[0].selected_.size


@pytest.mark.filterwarnings("ignore:The best alpha is at an end")
def test_ridge_shrinks_as_little_as_a_polynomial_needs():
    """Its best alpha is far below a millionth of the largest eigenvalue."""
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 3, 200)
    powers, truth = x[:, None] ** np.arange(1, 9), np.sin(4 * x)
    model = ps.Ridge().fit(powers, truth + 0.01 * rng.standard_normal(200))
    assert np.std(model.predict(powers) - truth) < 0.01


@pytest.mark.parametrize("estimator", [ps.Ridge, ps.Lasso])
def test_a_large_unstandardized_column_does_not_erase_small_ones(estimator):
    rng, units = np.random.default_rng(0), np.array([1e5, 1, 1, 1])
    Z = rng.standard_normal((200, 4))
    model = estimator(standardize=False).fit(Z * units, Z.sum(axis=1) + rng.normal(0, 0.1, 200))
    assert_allclose(model.coef_ * units, 1, atol=0.03)


def test_a_grid_that_is_given_or_deep_enough_is_left_as_it_is():
    X, y = draw(60, 90)
    assert_allclose(ps.Lasso().fit(X, y).tuning_.grid, ps.lasso_path(X, y).alphas)
    y += 1000 * X[:, 0]
    alphas = ps.lasso_path(X, y).alphas
    assert ps.Lasso().fit(X, y).alpha_ < alphas[-1] == ps.Lasso(alphas=alphas).fit(X, y).alpha_
