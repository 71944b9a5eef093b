"""The contract with scikit-learn, and the forms that data comes in."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import draw, real_data
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import parsimon as ps

ESTIMATORS = [getattr(ps, name) for name in ps.__all__ if hasattr(getattr(ps, name), "fit")]
SAMPLER = ESTIMATORS.pop(ESTIMATORS.index(ps.BayesianLasso))
GLMS = [ESTIMATORS.pop(ESTIMATORS.index(glm)) for glm in (ps.LogisticLasso, ps.PoissonLasso)]
ESTIMATORS.remove(ps.ADL)
MAPS = [ESTIMATORS.pop(ESTIMATORS.index(ps.LPP))]
VOTERS = [ESTIMATORS.pop(ESTIMATORS.index(voter)) for voter in (ps.Bolasso, ps.StabilitySelection)]
VOTERS = [partial(voter, n_resamples=4) for voter in VOTERS]
ESTIMATORS += VOTERS
RANDOM_DRAWS = {
    f"check_sample_weight_equivalence_on_{kind}_data": "Its draws depend on the number of rows."
    for kind in ("dense", "sparse")
}
each_estimator = pytest.mark.parametrize("estimator", ESTIMATORS)
each_shape = pytest.mark.parametrize("p", [6, 90])


@pytest.mark.filterwarnings(
    "ignore:The best alpha is at an end", "ignore:No features were selected"
)
@parametrize_with_checks(
    [estimator() for estimator in [*ESTIMATORS, *GLMS, *MAPS, SAMPLER]]
    + [ps.AdaptiveLasso(family="binomial")]
    + [ps.Lasso(alpha=0.01, solver="cd")],
    expected_failed_checks=lambda model: (
        RANDOM_DRAWS
        if isinstance(model, ps.BayesianLasso | ps.Bolasso | ps.StabilitySelection)
        else {}
    ),
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def reversed_indices(X):
    flipped = sparse.csc_array(X[::-1])
    return sparse.csc_array((flipped.data, len(X) - 1 - flipped.indices, flipped.indptr), X.shape)


def halves(X):
    whole = sparse.csc_matrix(X)
    parts = (whole.data.repeat(2) / 2, whole.indices.repeat(2), whole.indptr * 2)
    return sparse.csc_matrix(parts, X.shape)


def strided(X):
    view = X.repeat(2, axis=1)[:, ::2]
    view.flags.writeable = False
    return view


FORMS = {
    "reversed indices": reversed_indices,
    "halves": halves,
    "64-bit indices": lambda X: sparse.csc_array((X[X != 0], np.nonzero(X)), X.shape),
    "csr": sparse.csr_matrix,
    "coo": sparse.coo_array,
    "strided": strided,
    "fortran": np.asfortranarray,
    "big-endian": lambda X: X.astype(">f8"),
    "lists": np.ndarray.tolist,
    "pandas": pd.DataFrame,
    "polars": lambda X: pl.DataFrame(X, orient="row"),
}


@each_shape
@pytest.mark.parametrize(
    ("estimator", "form"),
    [*product([ps.Lasso, ps.Ridge], FORMS), *product(ESTIMATORS, ["csr", "fortran"])],
)
@pytest.mark.filterwarnings("ignore:The best alpha is at an end")
def test_every_form_of_x_gives_the_same_fit_and_is_left_unchanged(estimator, form, p):
    X, y = draw(60, p, density=0.4)
    weights = np.arange(60) % 4.0
    given, y_given, weights_given = FORMS[form](X.copy()), y.copy(), weights.copy()
    stored = given.data.copy() if sparse.issparse(given) else None
    model = estimator().fit(given, y_given, weights_given)
    assert_allclose(model.predict(given), estimator().fit(X, y, weights).predict(X), atol=1e-8)
    assert_array_equal(*((given, X) if stored is None else (given.data, stored)))
    assert_array_equal([y_given, weights_given], [y, weights])


@pytest.mark.parametrize("estimator", [ps.Lasso, ps.Ridge, ps.BestSubset])
@pytest.mark.parametrize("dtype", [int, np.uint8, bool, np.float32])
def test_other_types_equal_their_float64_copies(base, estimator, dtype):
    X, y = base
    X = (X + np.array([2000, 0, 0, 0, 0, 0]) if dtype is np.float32 else 9 * X.clip(0)).astype(
        dtype
    )
    y = (10 * y).astype(int)
    expected = estimator().fit(X.astype(float), y.astype(float)).predict(X.astype(float))
    assert_allclose(estimator().fit(X, y).predict(X), expected)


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
    "weights", [np.arange(-1.0, 59), np.zeros(60), np.ones(59), np.ones((60, 2)), ["a"] * 60]
)
def test_bad_weights_are_named(base, weights):
    with pytest.raises(ValueError, match="sample_weight"):
        ps.Lasso().fit(*base, sample_weight=weights)


@pytest.mark.parametrize(
    "settings",
    [
        {"alpha": -1},
        {"alpha": np.nan},
        {"alpha": [1, 2]},
        {"alphas": 50},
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


@each_estimator
@each_shape
@pytest.mark.filterwarnings("ignore:The best alpha is at an end")
def test_units_origins_and_deleted_rows_change_no_answer(estimator, p):
    X, y = draw(60, p)
    expected = estimator().fit(X[:50], y[:50])
    moved = X * np.resize([1e-8, 1e8, 1, 1e4, 1, 1e-4], p) + 1e9 * (np.arange(p) == 2)
    moved[50:], weights = 999999, np.arange(60) < 50
    model = estimator().fit(moved, 1000 * y + 1e9, weights)
    assert_array_equal(model.coef_ != 0, expected.coef_ != 0)
    assert_allclose((model.predict(moved[:50]) - 1e9) / 1000, expected.predict(X[:50]), atol=1e-4)


@each_estimator
@pytest.mark.parametrize(
    ("held", "p"), [("moments", 6), ("rows-F", 90), ("sparse", 90)], indirect=["held"]
)
@pytest.mark.filterwarnings("ignore:The best alpha is at an end")
def test_constants_get_no_slope(held, estimator, p):
    X, y = draw(60, p)
    X[:, 5] = 0.1
    assert estimator().fit(held(X), y).coef_[5] == 0
    for model in (estimator().fit(held(X), np.full(60, 0.1)), estimator().fit(held(X[:, 5:6]), y)):
        assert not model.coef_.any()
        assert model.intercept_ in (0.1, pytest.approx(y.mean()))


@pytest.mark.parametrize("estimator", [*ESTIMATORS, *GLMS, partial(SAMPLER, n_draws=400)])
@pytest.mark.filterwarnings("ignore:The best alpha is at an end", "ignore:.*draws")
def test_threads_searches_and_pickles_give_the_plain_fit(estimator):
    X, y = draw(60, 6)
    y = y > np.median(y) if estimator in GLMS else y
    expected = estimator().fit(X, y).predict(X)
    search = GridSearchCV(make_pipeline(estimator()), {}, cv=2, error_score="raise")
    with ThreadPoolExecutor(2) as pool:
        for model in pool.map(lambda model: model.fit(X, y), [estimator(), search]):
            assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), expected)


@pytest.mark.parametrize("estimator", [*ESTIMATORS, ps.PoissonLasso])
@pytest.mark.filterwarnings("ignore:The best alpha is at an end")
def test_copies_a_full_set_of_indicators_and_an_exact_fit_are_survived(estimator):
    X, _ = draw(60, 3)
    X = np.column_stack([X, X[:, 0], np.eye(3)[np.arange(60) % 3]])
    y = 2 * X[:, 0] + 20
    assert estimator().fit(X, y).score(X, y) > 0.9
