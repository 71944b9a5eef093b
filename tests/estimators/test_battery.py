"""What holds for every estimator. Values that belong to one method are in its own tests."""

import itertools
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from battery import (
    MODELS,
    altered,
    answer,
    data_for,
    draws_at_random,
    family_of,
    fit,
    name_of,
    output,
    takes,
    target_for,
)
from numpy.testing import assert_allclose, assert_array_equal
from oracles import draw
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss, mean_poisson_deviance, mean_squared_error
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.validation import has_fit_parameter

import parsimon as ps
from parsimon.estimators.registry import METHODS, SETTINGS

pytestmark = pytest.mark.filterwarnings("ignore:The best alpha is at an end")
each_shape = pytest.mark.parametrize("p", [6, 90])


def each(*conditions):
    """Run a test on every estimator that meets the conditions."""
    models = [model for model in MODELS if all(holds(model) for holds in conditions)]
    assert models
    return pytest.mark.parametrize("model", models, ids=name_of)


def having(*names):
    return lambda model: takes(model, *names)


def has_weights(model):
    return has_fit_parameter(model, "sample_weight")


def is_supervised(model):
    return hasattr(model, "predict")


def is_regression(model):
    """Whether it has a coefficient for each column, which a model of lags has not."""
    return hasattr(model, "linear_predictor")


def is_least_squares(model):
    return is_supervised(model) and family_of(model) == "gaussian"


def is_deterministic(model):
    return not draws_at_random(model)


def with_few_folds(model):
    """Giving folds to a subset search would leave its default criterion untested."""
    return model if isinstance(model, ps.BestSubset | ps.Stepwise) else altered(model, cv=3)


def mean_of(model, X):
    return model.predict_proba(X)[:, 1] if family_of(model) == "binomial" else model.predict(X)


# The contract with scikit-learn


class ADLWithoutY(ps.ADL):
    """scikit-learn's checks give ``predict`` no y to take lags of."""

    def predict(self, X):
        return super().predict(X, np.zeros(X.shape[0] if hasattr(X, "shape") else len(X)))


def expected_failures(model):
    if draws_at_random(model):
        checks = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
        return dict.fromkeys(checks, "Its draws depend on the number of rows.")
    if isinstance(model, ps.ADL):
        return {
            "check_methods_sample_order_invariance": "A forecast depends on the rows before it.",
            "check_methods_subset_invariance": "A forecast depends on the rows before it.",
        }
    return {}


@pytest.mark.filterwarnings("ignore:No features were selected")
@parametrize_with_checks(
    [ADLWithoutY(max_lag=1) if isinstance(model, ps.ADL) else model for model in MODELS]
    + [ps.AdaptiveLasso(family="binomial"), ps.Lasso(alpha=0.01, solver="cd")],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_every_method_of_the_command_line_is_in_the_battery():
    assert {type(entry.make()) for entry in METHODS.values()} <= set(map(type, MODELS))


@each()
def test_threads_searches_and_pickles_give_the_plain_fit(model):
    X, y = data_for(model)
    expected = answer(model, X, y)
    search = GridSearchCV(
        make_pipeline(FunctionTransformer(), clone(model)),
        {},
        scoring=lambda pipeline, X, y: output(pipeline[-1], X, y).std(),
        cv=2,
        error_score="raise",
    )
    with ThreadPoolExecutor(2) as pool:
        plain, _ = pool.map(lambda unfitted: unfitted.fit(X, y), [clone(model), search])
    for fitted in (plain, search.best_estimator_[-1]):
        assert_array_equal(output(pickle.loads(pickle.dumps(fitted)), X, y), expected)


@each()
def test_a_second_fit_keeps_nothing_of_the_first(model):
    X, y = data_for(model)
    other, other_y = data_for(model, 40, 4, seed=1)
    reused = fit(model, pd.DataFrame(other, columns=list("abcd")), other_y).fit(X, y)
    fresh = fit(model, X, y)
    assert vars(reused).keys() == vars(fresh).keys()
    assert_array_equal(output(reused, X, y), output(fresh, X, y))


@each(is_regression)
def test_predictions_are_the_coefficients_in_the_units_of_x(model):
    X, y = data_for(model)
    fitted = fit(model, X + 5, y)
    assert fitted.coef_.any()
    assert_allclose(fitted.linear_predictor(X), X @ fitted.coef_ + fitted.intercept_)


# Stopping too early


@each(is_regression, having("alpha", "size", "n_components"))
@pytest.mark.parametrize("correlation", [0, 0.9999])
def test_without_restraint_the_fit_is_maximum_likelihood(model, correlation):
    X, y = data_for(model, correlation=correlation)
    fitted = fit(altered(model, alpha=0, size=6, n_components=6), X, y)
    basis = np.linalg.qr(np.column_stack([X, np.ones(60)]))[0]
    assert_allclose((y - mean_of(fitted, X)) @ basis, 0, atol=1e-6)
    assert fitted.converged_


@each(having("n_steps"))
def test_enough_steps_reach_least_squares(model):
    X, y = data_for(model)
    fitted = fit(altered(model, n_steps=100_000), X, y)
    exact = np.linalg.lstsq(np.column_stack([X, np.ones(60)]), y)[0][:6]
    step = 3e-3 if isinstance(model, ps.Stagewise) else 1e-7  # It cannot take a shorter one.
    assert_allclose(fitted.coef_ * X.std(axis=0), exact * X.std(axis=0), atol=step)


@each(having("alpha"))
def test_a_nearly_saturated_fit_converges_with_fewer_columns_than_rows(model):
    X, y = data_for(model, 40, 300)
    fitted = fit(altered(model, alpha=0.003, l1_ratio=1, phi=0.5), X, y)
    assert fitted.converged_
    assert np.count_nonzero(fitted.coef_) < 40 or isinstance(model, ps.Ridge)


@each(having("max_iter"))
def test_a_fit_that_is_cut_short_warns_every_time(model):
    X, y = data_for(model, p=12, correlation=0.9)
    model = altered(model, alpha=0.01, phi=0.5)
    for _ in range(2):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)
            fitted = fit(altered(model, max_iter=1), X, y)
        assert [warning.filename.endswith("battery.py") for warning in caught] == (
            [] if fitted.converged_ else [True]
        )
        if fitted.converged_:  # A direct solve needs no second step.
            assert_allclose(output(fitted, X, y), answer(model, X, y))


# Scale and offset


@each()
@each_shape
def test_units_origins_and_deleted_rows_change_no_answer(model, p):
    X, y = data_for(model, p=p)
    expected, p = fit(model, X[:50], y[:50]), X.shape[1]
    moved = X * np.resize([1e-8, 1e8, 1, 1e4, 1, 1e-4], p) + 1e9 * (np.arange(p) == 2)
    unit, origin = (1000, 1e9) if is_least_squares(model) else (1, 0)
    moved_y = unit * y + origin
    if has_weights(model):
        moved[50:] = 999999
        fitted = fit(model, moved, moved_y, np.arange(60) < 50)
    else:
        fitted = fit(model, moved[:50], moved_y[:50])
    found, wanted = output(fitted, moved[:50], moved_y[:50]), output(expected, X[:50], y[:50])
    if is_supervised(model):
        assert_array_equal(fitted.coef_ != 0, expected.coef_ != 0)
    else:  # The sign of a component follows its largest coefficient.
        found *= np.sign((found * wanted).sum(axis=0))
    assert_allclose((found - origin) / unit, wanted, atol=1e-4)


@each(is_least_squares)
def test_the_fit_scales_with_y_however_far(model):
    X, y = data_for(model)
    expected = answer(model, X, y)
    for unit in (1e-10, 1e12):
        assert_allclose(answer(model, X, unit * y) / unit, expected, atol=1e-6)


# Degenerate columns and shapes


@each()
@each_shape
def test_a_constant_column_changes_nothing(model, p):
    X, y = data_for(model, p=p)
    padded = np.column_stack([X, np.full(60, 0.1)])
    fitted = fit(model, padded, y)
    padded[:, -1] = 1e6  # Only a coefficient of exactly zero hides this.
    assert_allclose(output(fitted, padded, y), answer(model, X, y), atol=1e-7)


@each(is_regression)
@pytest.mark.parametrize(
    ("held", "p"), [("moments", 6), ("rows-F", 90), ("sparse", 90)], indirect=["held"]
)
def test_constants_get_no_slope(held, model, p):
    X, y = data_for(model, p=p)
    X[:, 5] = 0.1
    assert fit(model, held(X), y).coef_[5] == 0
    cases = [(X[:, 5:6], y)]
    if family_of(model) != "binomial":
        cases.append((X, np.full(60, 0.1)))
    for columns, target in cases:
        fitted = fit(model, held(columns), target)
        assert not fitted.coef_.any()
        assert_allclose(mean_of(fitted, columns), target.mean())
        assert not np.isnan(fitted.path_.grid).any()


@each(is_regression)
def test_copies_a_full_set_of_indicators_and_an_exact_fit_are_survived(model):
    X, _ = draw(60, 3)
    X = np.column_stack([X, X[:, 0], np.eye(3)[np.arange(60) % 3]])
    y = X[:, 0] > 0 if family_of(model) == "binomial" else 2 * X[:, 0] + 20
    fitted = fit(model, X, y)
    assert fitted.score(X, y) > 0.9
    assert min(fitted.coef_[[0, 3]]) >= 0


@each(is_regression)
def test_one_column_is_enough(model):
    X, y = data_for(model, p=1)
    assert fit(model, X, y).coef_[0] * np.corrcoef(X[:, 0], y)[0, 1] > 0


@each(is_regression)
def test_two_rows_are_fitted_no_worse_than_by_their_mean(model):
    X, y = np.array([[0, 1, 5], [2, 2, 4.5]]), np.array([0.0, 1.0])
    fitted = fit(altered(model, alpha=0.1), X, y)
    assert np.abs(mean_of(fitted, X) - y).max() <= 0.5 + 1e-9


@each(is_regression, is_least_squares, is_deterministic)
def test_columns_that_tie_are_treated_alike(model):
    X = np.array(list(itertools.product([-1.0, 1.0], repeat=3)))
    settings = {"alpha": 0.25, "phi": 0.5, "size": 3, "n_components": 3, "n_steps": 30}
    coef = fit(altered(model, **settings), X, X.sum(axis=1)).coef_
    assert 0 < coef[0] < 1 + 1e-9
    assert_allclose(coef, coef[0])


# Weights


@each(has_weights, is_deterministic)
@each_shape
def test_whole_weights_are_repeated_rows(model, p):
    X, y = data_for(model, 40, p)
    weights = np.random.default_rng(0).integers(1, 6, 40)
    copies = np.arange(40).repeat(weights)
    model = with_few_folds(model)
    weighted, repeated = fit(model, X, y, weights), fit(model, X[copies], y[copies], groups=copies)
    assert_allclose(output(weighted, X, y), output(repeated, X, y), atol=1e-6)
    if hasattr(weighted, "tuning_"):
        assert_allclose(weighted.tuning_.grid, repeated.tuning_.grid)
        assert_allclose(weighted.tuning_.score, repeated.tuning_.score, rtol=1e-5)


@each(has_weights)
def test_bad_weights_are_named(model):
    X, y = data_for(model)
    for weights in (np.arange(-1.0, 59), np.zeros(60), np.ones(59), np.ones((60, 2)), ["a"] * 60):
        with pytest.raises(ValueError, match="sample_weight"):
            fit(model, X, y, weights)


# The forms that data comes in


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


SPARSE_FORMS = {
    "csr": sparse.csr_matrix,
    "coo": sparse.coo_array,
    "reversed indices": reversed_indices,
    "halves": halves,
    "64-bit indices": lambda X: sparse.csc_array((X[X != 0], np.nonzero(X)), X.shape),
}
DENSE_FORMS = {
    "fortran": np.asfortranarray,
    "strided": strided,
    "big-endian": lambda X: X.astype(">f8"),
    "lists": np.ndarray.tolist,
    "pandas": pd.DataFrame,
    "polars": lambda X: pl.DataFrame(X, orient="row"),
}


@each()
@each_shape
def test_every_form_of_x_gives_the_same_fit_and_is_left_unchanged(tmp_path, model, p):
    X, y = data_for(model, p=p, density=0.4)
    weights = np.arange(60) % 4.0 if has_weights(model) else None
    model = with_few_folds(model) if not isinstance(model, ps.Ridge) else model
    np.save(tmp_path / "X.npy", X)
    forms = DENSE_FORMS | {"memory map": lambda X: np.load(tmp_path / "X.npy", mmap_mode="r")}
    if get_tags(model).input_tags.sparse:
        forms |= SPARSE_FORMS
    if p > 60:  # The others become one of these before a solver sees them, whatever the shape.
        forms = {name: forms[name] for name in ("fortran", "memory map", "csr") if name in forms}
    before = pickle.dumps([y, weights])
    expected = answer(model, X, y, weights)
    for name, form in forms.items():
        given = form(X.copy())
        stored = given.data.copy() if sparse.issparse(given) else X
        assert_allclose(answer(model, given, y, weights), expected, atol=1e-8, err_msg=name)
        assert_array_equal(given.data if sparse.issparse(given) else given, stored, err_msg=name)
    assert pickle.dumps([y, weights]) == before


@each()
def test_other_types_equal_their_float64_copies(model):
    X, y = data_for(model)
    y = (10 * y).astype(int)
    counts, years = 9 * X.clip(0), X + np.array([2000, 0, 0, 0, 0, 0])
    for given in (counts.astype(int), counts.astype(np.uint8), X > 0, years.astype(np.float32)):
        expected = answer(model, given.astype(float), y.astype(float))
        assert_allclose(answer(model, given, y), expected, err_msg=str(given.dtype))


@each()
@each_shape
def test_a_value_that_is_not_finite_names_its_argument(model, p):
    X, y = data_for(model, p=p)
    for value in (np.nan, np.inf):
        bad_X, bad_y = X.copy(), y.copy()
        bad_X[7, 2] = bad_y[7] = value
        with pytest.raises(ValueError, match="Input X contains"):
            fit(model, bad_X, y)
        if is_supervised(model):
            with pytest.raises(ValueError, match="Input y contains"):
                fit(model, X, bad_y)
    with pytest.raises(ValueError, match="Input X contains"):
        output(fit(model, X[:, :6], y), bad_X[:, :6], y)


@each()
@pytest.mark.parametrize("labels", ["abcdef", range(6)], ids=["text", "numbers"])
def test_the_columns_of_a_frame_are_never_matched_by_position(model, labels):
    X, y = data_for(model)
    frame = pd.DataFrame(X, columns=list(labels))
    fitted = fit(model, frame, y)
    uses = [lambda rows: output(fitted, rows, y)]
    uses += [fitted.transform] if hasattr(fitted, "transform") else []
    uses += [fitted.path_.predict] if hasattr(fitted, "path_") else []
    for use in uses:
        use(frame)
        with pytest.raises(ValueError, match="order"):
            use(frame.iloc[:, ::-1])
        with pytest.raises(ValueError, match="names"):
            use(frame.rename(columns={"f": "z", 5: 9}))


# Paths and tuning


@each(having("alphas"))
def test_a_grid_in_any_order_is_solved_at_its_labels(model):
    X, y = data_for(model)
    model = altered(model, alphas=[0.1, 1, 0.01, 0.5], phi=0.5, cv=3)
    path = fit(model, X, y).path_
    assert_array_equal(path.grid, [1, 0.5, 0.1, 0.01])
    for alpha, coef in zip(path.grid, path.coef, strict=True):
        assert_allclose(coef, fit(altered(model, alpha=alpha), X, y).coef_, atol=1e-6)


@each(having("alphas"))
def test_an_alpha_below_the_grid_is_solved_where_it_is(model):
    X, y = data_for(model)
    model = altered(model, phi=0.5, cv=3)
    fitted = fit(altered(model, alphas=[1, 0.5]), X, y)
    end = fitted.path_.coef[-1]
    fitted.set_params(alpha=0.001).fit(X, y)
    assert fitted.alpha_ == 0.001
    assert_array_equal(fitted.coef_, fit(altered(model, alpha=0.001), X, y).coef_)
    assert np.abs(fitted.coef_ - end).max() > 0.01


@each(having("alphas"), is_least_squares, lambda model: not isinstance(model, ps.Ridge))
def test_a_dominant_column_does_not_hide_the_others(model):
    """They enter below a hundredth of the first alpha, where a grid for wide data would end."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60, 70))
    y = X[:, :3] @ [300, 1, 1] + 0.1 * rng.standard_normal(60)
    splits = KFold(3).split(X)  # A generator must serve every grid.
    fitted = clone(model).set_params(criterion="cv", cv=splits).fit(X, y)
    assert_allclose(fitted.coef_[:3], [300, 1, 1], atol=0.25)


@each(having("penalty_factor", "feature_groups"), having("cv"))
def test_a_series_of_settings_is_matched_to_the_columns_by_name(model):
    X, y = data_for(model)
    frame = pd.DataFrame(X, columns=list("abcdef"))
    settings = {
        "penalty_factor": [9, 9, 1, 1, 1, 0],
        "feature_groups": [0, 0, 1, 2, 3, 4],
        "pilot": [3, 3, 2, 1, 1, 0.1],
        "keep": [False] * 5 + [True],
    }
    backward = {name: pd.Series(value, frame.columns)[::-1] for name, value in settings.items()}
    model = altered(model, alpha=0.1, phi=0.5, size=3)
    expected = fit(altered(model, **settings), frame, y).coef_
    assert_array_equal(fit(altered(model, **backward), frame, y).coef_, expected)
    with pytest.raises(ValueError, match="each column name"):
        fit(altered(model, **backward), frame.rename(columns={"a": "z"}), y)


@each(having("cv"), is_deterministic)
def test_a_fold_learns_nothing_from_the_rows_that_test_it(model):
    X, y = data_for(model)
    X[47, 0] = 30 * X[:, 0].std()  # It would show in a fold's scales, pilot or components.
    train, test = np.arange(40), np.arange(40, 60)
    model = altered(model, alphas=[0.3, 0.1, 0.02], phi=0.5)
    tuning = fit(altered(model, criterion="cv", cv=[(train, test)]), X, y).tuning_
    point = min(2, tuning.grid.size - 1)
    alone = fit(altered(model, **{tuning.parameter: tuning.grid[point]}), X[train], y[train])
    deviance = {
        "gaussian": mean_squared_error,
        "binomial": lambda y, chance: 2 * log_loss(y, chance),
        "poisson": mean_poisson_deviance,
    }[family_of(model)]
    assert tuning.score[point] == pytest.approx(deviance(y[test], mean_of(alone, X[test])))


@each(having("cv"))
def test_every_way_to_give_the_same_folds_agrees(model):
    X, y = data_for(model)
    groups, splitter = np.arange(60) // 5, GroupKFold(3)
    splits = list(splitter.split(X, y, groups))
    scores = [
        clone(model).set_params(criterion="cv", cv=cv).fit(X, y, groups=groups).tuning_.score
        for cv in (splits, splitter, (split for split in splits))
    ]
    assert_allclose(scores[1:], [scores[0]] * 2)


@each(having("cv"))
def test_given_folds_are_never_ignored(model):
    X, y = data_for(model)
    assert fit(altered(model, cv=3), X, y).tuning_.criterion in ("cv", "cv1se")


@each(having("cv"))
def test_the_one_standard_error_rule_is_never_the_more_complex(model):
    X, y = data_for(model, p=12)
    best, simple = (fit(altered(model, criterion=rule, cv=5), X, y) for rule in ("cv", "cv1se"))
    if draws_at_random(model):  # Votes can keep fewer columns at a smaller alpha.
        assert simple.selected_.size <= best.selected_.size
    else:
        assert simple.point_ <= best.point_
    tuning = best.tuning_
    assert tuning.score[simple.point_] <= tuning.score[best.point_] + tuning.se[best.point_]


@each(having("cv"))
def test_the_reported_settings_give_the_tuned_fit(model):
    X, y = data_for(model)
    tuned = fit(model, X, y)
    chosen = {name: getattr(tuned, f"{name}_") for name in SETTINGS if hasattr(tuned, f"{name}_")}
    again = fit(altered(model, **chosen), X, y)
    assert_allclose(again.coef_, tuned.coef_, atol=1e-6)
    assert not hasattr(again, "tuning_")


@each(is_regression)
def test_columns_that_all_matter_are_all_kept(model):
    X = np.random.default_rng(0).standard_normal((400, 4))
    y = target_for(model, X.sum(axis=1) + 0.3 * np.sin(np.arange(400)))
    assert (fit(altered(model, direction="backward"), X, y).coef_ > 0).all()


@each(is_least_squares, having("criterion"), lambda model: hasattr(model, "get_support"))
@each_shape
def test_bic_finds_the_column_that_y_is_a_multiple_of(model, p):
    X, _ = draw(60, p)
    fitted = fit(altered(model, criterion="bic", l1_ratio=1), X, 2 * X[:, 4])
    assert not np.isnan(fitted.tuning_.score).any()
    assert np.abs(fitted.coef_ * X.std(axis=0)).argmax() == 4
    assert list(fitted.selected_) == [4] or isinstance(model, ps.Ridge)
