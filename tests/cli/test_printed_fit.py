"""Every number that `fit` prints is recomputed by plain code."""

from dataclasses import replace

import numpy as np
import pytest
from by_hand import Rows, assert_shows, invented_table, measured, sources, ten_folds
from sklearn.metrics import roc_auc_score

TABLE = invented_table("gaussian")
RAW = Rows.of(TABLE, "gaussian")
ROWS = RAW.filled()


@pytest.fixture
def printed(run):
    def printed(table, *options):
        status, out, _ = run(table.to_csv(index=False), "--target", "y", "--ignore", "w", *options)
        assert status == 0
        return out

    return printed


def opening(table, rows, model):
    """The notes, the headline and the model's table."""
    numbers = [table["site"].nunique()] if "site" in table else []
    numbers += [table["gappy"].isna().sum(), table["gappy"].median()]
    numbers += [1, 0] if rows.family == "binomial" else []
    numbers += [len(sources(rows.used(model))), len(sources(rows.columns)), len(table)]
    per_sd = model[1:] * rows.sd
    for j in np.argsort(-np.abs(per_sd))[: np.count_nonzero(per_sd)]:
        numbers += [model[1 + j], per_sd[j]]
    return [*numbers, model[0]]


def closing(raw, method):
    """The held-out error of a function from rows to a model, with imputing redone in each fold."""
    fold = ten_folds(raw, 0)
    errors, baselines, aucs, hits = [], [], [], []
    for k in range(10):
        train = raw[fold != k].filled()
        test = raw[fold == k].filled(raw[fold != k])
        model = method(train)
        errors.extend(test.deviances(model))
        baselines.extend(test.deviances(train.fit(train.has([]))))
        if raw.family == "binomial":
            aucs.append(roc_auc_score(test.y, test.predict(model)))
            hits.extend((test.predict(model) > 0.5) == test.y)
    sizes = np.bincount(fold)
    by_fold = np.array([part.mean() for part in np.split(np.array(errors), sizes.cumsum()[:-1])])
    se = np.sqrt(np.average((by_fold - np.mean(errors)) ** 2, weights=sizes) / 9)
    baseline, _ = measured(raw.family, np.mean(baselines))
    numbers = [10, *measured(raw.family, np.mean(errors), se), baseline]
    return [*numbers, np.mean(aucs), np.mean(hits)] if aucs else numbers


@pytest.mark.parametrize(
    ("family", "alpha"), [("gaussian", 0.06), ("binomial", 0.06), ("poisson", 0.3)]
)
def test_the_numbers_of_a_lasso(printed, family, alpha):
    table = invented_table(family).drop(columns="site")
    raw = Rows.of(table, family)

    def lasso(rows):
        return rows.fit(rows.has(rows.columns), l1=alpha)

    model = lasso(raw.filled())
    assert 1 < np.count_nonzero(model) < model.size
    expected = [*opening(table, raw.filled(), model), alpha, *closing(raw, lasso)]
    assert_shows(printed(table, "--family", family, "--alpha", str(alpha)), expected)


def test_the_numbers_of_a_tuned_lasso(printed):
    table = invented_table("gaussian", 60).drop(columns="site")
    raw = Rows.of(table, "gaussian")
    everything = raw.has(raw.columns)

    def best_alpha(rows):
        fold = ten_folds(rows, 0)
        parts = [(rows[fold != k], rows[fold == k]) for k in range(10)]

        def error(alpha):
            return sum(test.deviances(train.fit(everything, alpha)).sum() for train, test in parts)

        return min(rows.first_alpha() * np.geomspace(1, 1e-4, 100), key=error)

    alpha = best_alpha(raw.filled())
    expected = [*opening(table, raw.filled(), raw.filled().fit(everything, alpha)), alpha]
    expected += closing(raw, lambda rows: rows.fit(everything, best_alpha(rows)))
    assert_shows(printed(table), expected)


def scores(rows, columns):
    """The size, R² and BIC of least squares on these columns."""
    n, size = len(rows.y), rows.has(columns).sum()
    mse = rows.error(rows.fit(rows.has(columns)))
    return [size, 1 - mse / rows.y.var(), n * np.log(mse) + (size + 1) * np.log(n)]


def test_the_numbers_of_forward_selection(printed):
    def steps(rows):
        taken = [set()]
        while others := set(rows.columns) - taken[-1]:
            best = min((taken[-1] | {name} for name in others), key=lambda c: scores(rows, c)[2])
            if scores(rows, best)[2] >= scores(rows, taken[-1])[2]:
                break
            taken.append(best)
        return taken

    def forward(rows):
        return rows.fit(rows.has(steps(rows)[-1]))

    moves = [number for columns in steps(ROWS) for number in scores(ROWS, columns)]
    expected = [*opening(TABLE, ROWS, forward(ROWS)), *moves, moves[-3], *closing(RAW, forward)]
    assert_shows(printed(TABLE, "--method", "forward"), expected)


def test_the_numbers_of_the_best_subset(printed):
    def best(rows):
        return rows.fit(rows.has(min(rows.subsets(), key=lambda some: scores(rows, some)[2])))

    size = np.count_nonzero(best(ROWS)[1:])
    ranked = sorted((scores(ROWS, columns) for columns in ROWS.subsets()), key=lambda row: row[2])
    near = [[row for row in ranked if row[0] == k][:3] for k in (size - 1, size, size + 1)]
    expected = [*opening(TABLE, ROWS, best(ROWS)), *np.ravel(near), size, *closing(RAW, best)]
    assert_shows(printed(TABLE, "--method", "best-subset"), expected)


def test_the_numbers_of_key_regressors(printed):
    def full(rows):
        return rows.fit(rows.has(rows.columns))

    def adjusted(columns):
        size, r2, _ = scores(ROWS, columns)
        return 1 - (1 - r2) * (len(TABLE) - 1) / (len(TABLE) - 1 - size)

    def volume(is_in):
        return np.linalg.det(np.corrcoef(ROWS.X.T)[is_in][:, is_in])

    names, slopes, lines = set(ROWS.columns), full(ROWS)[1:], []
    for name in sources(names):
        parts = {name, f"{name} is missing"}
        is_own = ROWS.has(parts)
        effect = (ROWS.X[:, is_own] @ slopes[is_own]).std() / ROWS.y.std()
        sign = np.sign(slopes[is_own][0]) if is_own.sum() == 1 else 1
        inflation = volume(is_own) * volume(~is_own) / volume(ROWS.has(names))
        change = adjusted(names - parts) - adjusted(names)
        lines.append([sign * effect, change, inflation ** (1 / is_own.sum())])
    lines.sort(key=lambda line: line[1])
    expected = [*opening(TABLE, ROWS, full(ROWS)), *np.ravel(lines), *closing(RAW, full)]
    assert_shows(printed(TABLE, "--method", "key-regressors"), expected)


def test_the_numbers_of_a_product(printed):
    table = TABLE[["strong", "gappy", "w"]].copy()
    table["y"] = TABLE["y"] + (TABLE["strong"] - 50) * TABLE["gappy"].fillna(0)
    rows = Rows.of(table, "gaussian").filled()
    centers = rows.X[:, :2].mean(axis=0)
    X = np.column_stack([rows.X, np.prod(rows.X[:, :2] - centers, axis=1)])
    rows = replace(rows, X=X, columns=[*rows.columns, "strong"])
    model = rows.fit(np.array([True, True, False, True]))
    text = printed(table, "--method", "best-subset", "--interactions")
    assert_shows(text.split("best subsets")[0], [*opening(table, rows, model), *centers])
