"""Every number that `select` prints, or puts in its report, is recomputed by plain code."""

import html
import re
from functools import cache
from itertools import combinations

import numpy as np
import pytest
from by_hand import VARIANCES, Rows, assert_shows, invented_table, measured, sources, ten_folds
from scipy import stats

import parsimon as ps

SEED = np.random.RandomState(0).randint(2**31)
ALL_FOLDS = frozenset(range(10))

# Until one is chosen, subsets for classes and counts carry this penalty, over the total weight.
SLIGHT = {"gaussian": 0.0, "binomial": 0.5, "poisson": 0.5}


class Recomputed:
    """What docs/select.md describes, on tables where the tested subset is never displaced."""

    def __init__(self, table, family, keep=(), weights=None):
        self.raw = Rows.of(table, family, weights)
        self.rows = self.raw.filled()
        self.family = family
        self.keep = set(keep)
        self.fold = ten_folds(self.rows, SEED)
        self.is_free = ~self.rows.has(keep)
        self.evidence = self.rows.w.sum() / (self.rows.w**2).sum()  # Kish's, for a unit of weight
        self.path = cache(self._path)

    def unpenalized(self, rows, columns, keep):
        slight = SLIGHT[self.family] / rows.w.sum()
        return rows.fit(rows.has(columns), l1=slight * ~rows.has(keep))

    def tested(self, rows):
        """By brute force: the best subset of each size, and Holm's F tests among those."""
        n = self.evidence * rows.w.sum()
        root = np.sqrt(rows.w)
        best = {}
        for columns in rows.subsets():
            if columns >= self.keep:
                A = np.column_stack([root, root[:, None] * rows.X[:, rows.has(columns)]])
                squares = np.linalg.lstsq(A, root * rows.y)[1][0]
                best[A.shape[1]] = min(best.get(A.shape[1], (np.inf,)), (squares, columns))

        def score(model):
            error = rows.error(model)
            is_logged = self.family == "gaussian" or (self.family == "poisson" and error > 1)
            total = n * (1 + np.log(error) if is_logged else error)
            spare = n - 1
            rivals = len(set(rows.columns) - self.keep)
            for column in sorted(rows.used(model) - self.keep, key=rows.columns.count):
                width = rows.columns.count(column)
                spare -= width
                total += n * np.log1p(stats.f.isf(0.03 / rivals, width, spare) * width / spare)
                rivals -= 1
            return total

        models = [self.unpenalized(rows, some, self.keep) for _, some in best.values()]
        model = min(models, key=score)
        while self.family != "gaussian" and len(chosen := rows.used(model) - self.keep) > 1:
            per_sd = model[1:] * rows.sd
            weakest = min(chosen, key=lambda name: np.linalg.norm(per_sd[rows.has([name])]))
            fewer = self.unpenalized(rows, rows.used(model) - {weakest}, self.keep)
            if score(fewer) >= score(model):
                break
            model = fewer
        return model

    def refitted(self, rows):
        """The tested subset by maximum likelihood."""
        return rows.fit(rows.has(rows.used(self.tested(rows)) | self.keep))

    def training(self, folds):
        return self.raw[np.isin(self.fold, list(folds))]

    def testing(self, k, folds):
        return self.raw[self.fold == k].filled(self.training(folds))

    def _path(self, kind, folds):
        rows = self.training(folds).filled()
        everything = np.ones(len(rows.terms), bool)
        if kind == "subset":
            return [self.refitted(rows)]
        if kind in ("all-columns", "forced", "empty"):
            columns = {"all-columns": rows.columns, "forced": self.keep, "empty": ()}[kind]
            return [self.unpenalized(rows, columns, self.keep if kind == "forced" else ())]
        if kind == "ridge":
            grid = np.geomspace(30 * everything.size, 1 / len(self.fold), 15)
            grid *= VARIANCES[self.family](rows.mean(rows.y))
            return [rows.fit(everything, l2=alpha * self.is_free) for alpha in grid]
        grid = rows.first_alpha(self.keep) * np.geomspace(1, 1e-3, 30)
        if kind == "lasso":
            grid[0] *= 2  # The fit is the same, and rounding cannot let a column in.
            return [rows.fit(everything, l1=alpha * self.is_free) for alpha in grid]
        pairs = zip(self.path("lasso", folds), grid, strict=True)
        return [rows.fit(lasso[1:] != 0, l1=alpha / 4 * self.is_free) for lasso, alpha in pairs]

    def curve(self, kind, folds):
        """The error of each point of a path, over the rows of these folds."""
        total = 0.0
        for k in folds:
            test = self.testing(k, folds - {k})
            total += test.w.sum() * np.array([test.error(m) for m in self.path(kind, folds - {k})])
        return total / self.training(folds).w.sum()

    def trials(self, kind):
        """For each fold, its rows and the model that was tuned and fitted without them."""
        for k in range(10):
            folds = ALL_FOLDS - {k}
            path = self.path(kind, folds)
            point = self.curve(kind, folds).argmin() if len(path) > 1 else 0
            yield self.testing(k, folds), path[point]

    def held_out(self, kind):
        """The error, its standard error, the mean number of columns, and the stability."""
        trials = list(self.trials(kind))
        errors = [test.error(model) for test, model in trials]
        weights = [test.w.sum() for test, _ in trials]
        error = np.average(errors, weights=weights)
        se = np.sqrt(np.average((errors - error) ** 2, weights=weights) / 9)
        used = [sources(self.rows.used(model)) for _, model in trials]
        shared = [len(a & b) / len(a | b) if a | b else 1 for a, b in combinations(used, 2)]
        return *measured(self.family, error, se), np.mean([len(a) for a in used]), np.mean(shared)

    def predictions(self):
        """Three rows: the held-out predictions, the truth and the weights."""
        return np.hstack([[t.predict(model), t.y, t.w] for t, model in self.trials("subset")])

    def frequency(self):
        """A table this small is resampled by rows, which are numbered fold by fold."""
        order = []
        for k in range(10):
            own = np.flatnonzero(self.fold == k)
            order += own[np.random.default_rng(k + 1).permutation(own.size).argsort()].tolist()
        n = len(order)
        draws = [np.random.default_rng([SEED, k]).integers(n, size=n) for k in range(100)]
        used = [self.rows.used(self.tested(self.rows[np.array(order)[rows]])) for rows in draws]
        return {name: np.mean([name in some for some in used]) for name in self.rows.columns}


# The seeds give columns that are shaky or runners-up, as well as sure ones.
KEPT_AND_WEIGHTED = {"keep": ["noise"], "weights": "w"}
CASES = [
    ("gaussian", 3, {}),
    ("gaussian", 1, KEPT_AND_WEIGHTED),
    ("binomial", 3, {}),
    ("binomial", 2, KEPT_AND_WEIGHTED),
    ("poisson", 1, {}),
    ("poisson", 2, KEPT_AND_WEIGHTED),
]


def text_of(page):
    return html.unescape(re.sub(r"(?s)<style>.*?</style>|<.*?>", " ", page))


@pytest.mark.parametrize(("family", "seed", "options"), CASES, ids=str)
def test_every_number_of_the_answer_and_the_report(run, tmp_path, family, seed, options):
    table = invented_table(family, seed=seed)
    own = Recomputed(table, family, **options)
    rows = own.rows
    model = own.refitted(rows)
    frequency = own.frequency()
    kept = rows.used(model)
    assert kept >= {"strong", "gappy", "site"}
    assert len(kept) < 6
    assert kept == sources(kept)

    notes = [table["site"].nunique(), table["gappy"].isna().sum(), table["gappy"].median()]
    classes = [1, 0] if family == "binomial" else []
    headline = [len(kept - own.keep), 6]
    per_sd = model[1:] * rows.sd
    strongest = np.argsort(-np.abs(per_sd))[: np.count_nonzero(per_sd)]
    terms = {
        rows.terms[j]: [model[1 + j], per_sd[j], frequency[rows.columns[j]]] for j in strongest
    }
    pair = rows.X[:, [rows.terms.index("strong"), rows.terms.index("twin")]]
    covariance = np.cov(pair.T, aweights=rows.w)
    stand_in = covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])

    kinds = ["subset", "subset", "relaxed-lasso", "lasso", "ridge", "all-columns"]
    kinds += ["forced", "empty"] if own.keep else ["empty"]
    comparison = [own.held_out(kind) for kind in kinds]
    error, se, *_ = comparison[0]
    baselines = [row[0] for row in comparison[:5:-1]]
    explained = 1 - (error / baselines[0]) ** (2 if family == "gaussian" else 1)
    verdicts = [error, se, *baselines, explained]
    predicted, actual, weights = own.predictions()
    if family == "binomial":
        verdicts.append(np.average((predicted > 0.5) == actual, weights=weights))
    if (least := min(frequency[name] for name in kept)) >= 0.7:
        verdicts.append(least)
    verdicts += sorted(
        (f for c, f in frequency.items() if sources([c]) - kept and f >= 0.3), reverse=True
    )

    report, saved = tmp_path / "report.html", tmp_path / "model.json"
    flags = ["--keep", "noise", "--weights", "w"] if options else ["--ignore", "w"]
    flags += ["--target", "y", "--family", family, "--report", str(report), "--save", str(saved)]
    _, printed, _ = run(table.to_csv(index=False), *flags, command="select")
    cells = [number for row in terms.values() for number in row]
    assert re.findall(r"(?m)^ (\S+) +-?\d", printed) == [*terms, "(intercept)"]
    assert_shows(printed, [*notes, *classes, *headline, *cells, model[0], stand_in, *verdicts])

    terms["strong"].append(stand_in)
    cells = [number for row in terms.values() for number in row]
    top = [*headline, *verdicts, *cells, model[0], *classes[:1]]
    rivals = [number for row in comparison for number in row]
    page = report.read_text("utf-8")
    described = []
    for name in ("strong", "gappy", "site", "weak", "twin", "noise"):
        column = table[name]
        described += [column.isna().mean()] if column.hasnans else []
        described += [column.nunique()] if name == "site" else [column.min(), column.max()]
    assert_shows(text_of(page), [*top, *rivals, 10, len(table), 6, *notes, *classes, *described])

    widths = [float(width) for width in re.findall(r'style="width: ([\d.]+)%', page)]
    errors = np.array(comparison)[:, 0]
    bars = [*50 * np.abs(per_sd[strongest] / per_sd[strongest[0]]), *100 * errors / errors.max()]
    assert widths == pytest.approx(bars, abs=0.051)

    drawn = ps.load(saved).answer
    bins = np.array_split(predicted.argsort(), 25)
    for name, values in [("predicted", predicted), ("actual", actual)]:
        means = [np.average(values[part], weights=weights[part]) for part in bins]
        assert drawn["calibration"][name] == pytest.approx(means, rel=1e-5)
    for kind in ("lasso", "relaxed-lasso"):
        assert drawn["curves"][kind]["error"] == pytest.approx(own.curve(kind, ALL_FOLDS), rel=1e-5)
        assert drawn["curves"][kind]["size"] == [
            len(sources(rows.used(m))) for m in own.path(kind, ALL_FOLDS)
        ]


def test_the_numbers_of_a_dense_model():
    rng = np.random.default_rng(1)
    table = invented_table("gaussian", 100)[["w"]]
    table = table.assign(**{f"x_{j}": rng.standard_normal(100) for j in range(40)})
    table["y"] = table.drop(columns="w").sum(axis=1) + 6 * rng.standard_normal(100)
    answer = ps.select(table, "y", ignore="w")
    assert answer.dense.method == "ridge"

    own = Recomputed(table, "gaussian")
    error, se, *_ = own.held_out("ridge")
    baseline, *_ = own.held_out("empty")
    model = own.path("ridge", ALL_FOLDS)[own.curve("ridge", ALL_FOLDS).argmin()]
    assert_shows(repr(answer).splitlines()[-2], [40, error])
    explained = 1 - (error / baseline) ** 2
    assert_shows(repr(answer.dense), [40, 40, error, se, baseline, explained, 40 - 12])
    found = [answer.dense.intercept, *answer.dense.coefficients[own.rows.terms]]
    assert found == pytest.approx(model)
