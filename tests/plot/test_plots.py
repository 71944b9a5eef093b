"""What is drawn is what was fitted."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from oracles import draw, real_data

import parsimon as ps

X, y = real_data("diabetes")
SD = X.std(ddof=0).to_numpy()


@pytest.fixture
def ax():
    figure = Figure(layout="constrained")
    yield figure.add_subplot()
    figure.draw_without_rendering()


def line(ax, label):
    return next(line for line in ax.lines if line.get_label().startswith(label)).get_xydata()


@pytest.mark.parametrize("x", ["alpha", "l1", "step"])
def test_each_name_belongs_to_the_line_of_its_column(ax, x):
    path = ps.lars_path(X, y, method="lasso")
    assert ps.plot.path(path, x, ax=ax) is ax
    place = {"alpha": path.alphas, "l1": np.abs(path.coef * SD).sum(axis=1), "step": range(13)}[x]
    assert {text.get_text() for text in ax.texts} == set(X.columns)
    for text, curve in zip(ax.texts, ax.lines[1:], strict=True):
        j = X.columns.get_loc(text.get_text())
        assert_allclose(curve.get_xydata().T, [place, path.coef[:, j] * SD[j]])


def test_thousands_of_columns_get_ten_names_that_do_not_touch(ax):
    ps.plot.path(ps.Ridge(alphas=[100, 10, 1]).fit(*draw(30, 4000)), ax=ax)
    assert (len(ax.texts), len(ax.collections[0].get_segments())) == (10, 3990)
    assert np.diff(sorted(text.xyann[1] for text in ax.texts)).min() > 0.04


@pytest.mark.parametrize("alpha", [None, 5, 1e9])
def test_names_stay_text(ax, alpha):
    ps.plot.path(ps.Lasso(alpha).fit(X.rename(columns={"bmi": "$\\x{ $\x1b"}), y), ax=ax)
    names = [text.get_text() for text in [*ax.texts, *ax.get_yticklabels()]]
    assert ("$\\x{ $\\x1b" in names) == (alpha != 1e9)


def test_the_tuning_curve_marks_both_choices(ax):
    model = ps.Lasso(criterion="cv1se").fit(X, y)
    ps.plot.tuning(model, ax=ax)
    assert line(ax, "within")[0, 0] == model.alpha_
    assert line(ax, "best")[0, 1] == model.tuning_.score.min()
    assert len(ax.collections) == 1


def test_intervals_are_drawn_per_standard_deviation(ax):
    model = ps.BayesianLasso().fit(X, y)
    ps.plot.intervals(model, ax=ax)
    for name, segment in zip(ax.get_yticklabels(), ax.collections[0].get_segments(), strict=True):
        j = X.columns.get_loc(name.get_text())
        assert_allclose(segment[:, 0] / SD[j], [model.lower_[j], model.upper_[j]])


def test_each_criterion_touches_zero_at_its_best_size(ax):
    ps.plot.subsets(ps.BestSubset().fit(X, y), ax=ax)
    assert [line(ax, name)[:, 1].argmin() for name in ("BIC", "Cp")] == [5, 6]


@pytest.mark.parametrize(
    ("penalty", "model"),
    [("lasso", ps.Lasso), ("ridge", ps.Ridge), ("elastic-net", ps.ElasticNet)],
)
@pytest.mark.parametrize("bound", [10, 45, 1e5])
def test_the_drawn_solution_is_the_bounded_fit(ax, penalty, model, bound):
    pair = X[["bmi", "s3"]]
    ps.plot.geometry(pair, y, penalty, bound=bound, l1_ratio=0.5, ax=ax)
    expected = model(bound=bound).fit(pair, y).coef_ * pair.std(ddof=0)
    assert_allclose(line(ax, "solution")[0], expected, atol=0.03)


def test_the_lq_solution_sits_on_a_spike(ax):
    ps.plot.geometry(X[["bmi", "s3"]], y, "lq", q=0.5, bound=5, ax=ax)
    assert_allclose(line(ax, "solution")[0], [25, 0], atol=1e-12)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: ps.plot.path(ps.Lasso()), "fitted"),
        (lambda: ps.plot.path(ps.L2Boost(5).fit(X, y), "alpha"), "no alphas"),
        (lambda: ps.plot.tuning(ps.Lasso(1).fit(X, y)), "tuned"),
        (lambda: ps.plot.subsets(ps.Stepwise().fit(X, y)), "BestSubset"),
        (lambda: ps.plot.geometry(X, y), "two columns"),
        (lambda: ps.plot.geometry(X.to_numpy()[:, [2, 2]], y), "differ"),
    ],
)
def test_what_cannot_be_drawn_names_the_cause(draw, message):
    with pytest.raises(ValueError, match=message):
        draw()
