"""What a finished procedure has found, as plain data."""

from typing import Any

import numpy as np

from parsimon.analysis import comparison
from parsimon.analysis.held_out import described
from parsimon.designs.problem import Tiles
from parsimon.runtime import progress
from parsimon.runtime.arrays import Floats, Ints
from parsimon.runtime.records import records
from parsimon.selection.candidates import EMPTY, LASSO, RELAXED, RIDGE, SUBSET, Pick
from parsimon.selection.procedure import Procedure
from parsimon.selection.relatives import look_alikes, stand_ins
from parsimon.selection.sample import TableSample
from parsimon.selection.saved import model_record
from parsimon.solvers.coef_path import CoefPath
from parsimon.tables import Encoded
from parsimon.tuning.cross_validation import Scores

_WHOLE = "select"  # the name of the whole procedure, beside the kinds that it chooses among
_FORCED = "forced"  # the name of the model that has only the columns that the user keeps
_N_RESAMPLES, _N_STREAMED_RESAMPLES = 100, 20  # With classes or counts, each costs passes.
_CLEARLY = 0.02  # the share of the error that a dense model must save
_MOST_RUNNERS_UP, _RUNNER_UP = 5, 0.3
_MOST_BINS, _ROWS_IN_A_BIN = 25, 5


class _Contest:
    """Each outer fold's test of the whole choice and of each kind, all made without its rows."""

    def __init__(self, procedure: Procedure, data: Encoded) -> None:
        self._family = procedure.problem.family
        outer = procedure.outer
        self.picks = {_WHOLE: [procedure.choose(train) for train, _ in outer]}
        for kind in procedure.kinds:
            self.picks[kind] = [procedure.best_of(train, kind) for train, _ in outer]
        # Every path starts from the forced columns, so only without any is its start the mean.
        has_forced = procedure.candidates.is_kept.any()
        self._start = _FORCED if has_forced else comparison.EMPTY
        self.picks[self._start] = [EMPTY] * len(outer)

        self._errors: dict[str, Floats] = {}
        kept, seconds = [], []
        for name, picks in self.picks.items():
            folds = [
                (procedure.trained[train], test, pick)
                for (train, test), pick in zip(outer, picks, strict=True)
            ]
            self._errors[name] = np.array([own.error(test, pick) for own, test, pick in folds])
            kept.append(
                [_columns(procedure, data, *own.fits.locate(pick)) for own, _, pick in folds]
            )
            seconds.append(np.mean([own.fits.seconds.get(name, np.nan) for own, _, _ in folds]))
        if has_forced:
            self._errors[comparison.EMPTY] = _errors_of_the_mean(procedure)
            kept.append([np.empty(0, np.int64)] * len(outer))
            seconds.append(np.float64(np.nan))
        self._weights = procedure.weights(outer)
        errors = np.column_stack(list(self._errors.values()))
        self._scores = Scores(self._weights, errors, ())
        self.table = comparison.tabulate(list(self._errors), self._scores, kept, seconds)

    def held_out(self, name: str) -> dict[str, float]:
        error, se = self.table["error"], self.table["se"]
        baseline = error[comparison.EMPTY]
        return described(self._family, error[name], se[name], baseline, self._weights.size)

    def dense_winner(self) -> str | None:
        """Ridge or the lasso, if it clearly beats the whole procedure and the baselines."""
        error = self.table["error"]
        rival = min((kind for kind in (RIDGE, LASSO) if kind in self.picks), key=error.__getitem__)
        gain = self._scores._replace(errors=self._errors[rival]).gain_over(self._errors[_WHOLE])
        baseline = min(error[self._start], error[comparison.EMPTY])
        has_skill = error[rival] < (1 - _CLEARLY) * baseline
        is_clear = gain.mean > max(2 * float(gain.se), _CLEARLY * error[_WHOLE])
        return rival if has_skill and is_clear else None


def _errors_of_the_mean(procedure: Procedure) -> Floats:
    """For each outer fold, the error of the intercept that its training rows give."""
    blocks = procedure.sample.blocks
    errors = []
    for train, test in procedure.outer:
        intercept = blocks.problem_of(procedure.counts(train)).intercept
        _, loss = blocks.test(procedure.counts(frozenset([test])))
        errors.append(loss(np.empty(0, np.int64), np.empty((1, 0)), np.array([intercept]))[0])
    return np.array(errors)


def findings(procedure: Procedure, data: Encoded, seed: int) -> dict[str, Any]:
    with progress.part(0.7):
        procedure.train()
    pick = procedure.choose(procedure.everything)
    with progress.part(0.3):
        is_slow = isinstance(procedure.problem.rows, Tiles)
        count = _N_STREAMED_RESAMPLES if is_slow else _N_RESAMPLES
        shares, term_shares = procedure.frequency(pick, count, seed)
    surest = np.zeros(len(data.recipe))  # A column has the share of its part that is kept most.
    np.maximum.at(surest, data.owner, shares)
    frequency = dict(zip((step.name for step in data.recipe), surest.tolist(), strict=True))
    by_term = dict(zip(data.terms, term_shares.tolist(), strict=True))
    contest = _Contest(procedure, data)

    answer = _model(procedure, pick, data)
    answer |= {
        "rows_used": procedure.sample.n_rows,
        "columns_offered": len(data.recipe),
        "held_out": contest.held_out(_WHOLE),
        "frequency": {name: frequency[name] for name in answer["selected"]},
        "term_frequency": {term: by_term[term] for term in answer["coefficients"]},
        "runners_up": _runners_up(frequency, answer["selected"]),
        "stand_ins": stand_ins(procedure, answer, data),
        "look_alikes": look_alikes(procedure, data),
        "comparison": records(contest.table),
        "curves": {kind: _curve(procedure, data, kind) for kind in (SUBSET, RELAXED, LASSO)},
    }
    if isinstance(procedure.sample, TableSample):
        answer |= _from_predictions(procedure, procedure.sample, contest.picks[_WHOLE])
    if winner := contest.dense_winner():
        dense = _model(procedure, procedure.best_of(procedure.everything, winner), data)
        if len(dense["selected"]) > len(answer["selected"]):
            answer["dense"] = dense | {"held_out": contest.held_out(winner)}
    return answer


def _columns(procedure: Procedure, data: Encoded, path: CoefPath, point: int) -> Ints:
    """The table's columns that a point of a path has any part of."""
    return np.unique(data.owner[procedure.candidates.used(path, point)])


def _model(procedure: Procedure, pick: Pick, data: Encoded) -> dict[str, Any]:
    path, point = procedure.final(pick)
    order = path.strongest(point)
    values = path.values[point, order]
    terms = [data.terms[j] for j in path.columns[order]]
    record = model_record(data, terms, values, values * path.sd[order], path.intercept[point])
    return {"method": pick.kind} | record


def _runners_up(frequency: dict[str, float], selected: list[str]) -> dict[str, float]:
    ranked = sorted(frequency, key=frequency.__getitem__, reverse=True)
    return {
        name: frequency[name]
        for name in ranked[: len(selected) + _MOST_RUNNERS_UP]
        if name not in selected and frequency[name] >= _RUNNER_UP
    }


def _curve(procedure: Procedure, data: Encoded, kind: str) -> dict[str, list[float]]:
    """Held-out error along a path, by the number of columns."""
    everything = procedure.everything
    path = procedure.trained[everything].fits.paths[kind]
    return {
        "size": [_columns(procedure, data, path, point).size for point in range(len(path))],
        "error": procedure.curve(everything, kind).mean.tolist(),
    }


def _from_predictions(
    procedure: Procedure, sample: TableSample, picks: list[Pick]
) -> dict[str, Any]:
    """Held-out predictions beside the truth, as means of enough rows that none can be told."""
    family, parts = sample.design.family, []
    for (train, test), pick in zip(procedure.outer, picks, strict=True):
        path, point = procedure.trained[train].fits.locate(pick)
        blocks = sample.rows_taught_by(procedure.counts(train))
        held_out = blocks.design.held_out(blocks.rows(procedure.counts(frozenset([test]))))
        used = path.values[point].nonzero()[0]
        model = path.columns[used], path.values[point, None][:, used], path.intercept[point, None]
        eta = held_out.predictions(*model)[:, 0]
        parts.append([family.mean(eta), held_out.y, held_out.weights])
    predicted, actual, weights = np.hstack(parts)
    n_bins = np.clip(predicted.size // _ROWS_IN_A_BIN, 1, _MOST_BINS)
    bins = np.array_split(predicted.argsort(kind="stable"), n_bins)

    def means(values: Floats) -> list[float]:
        return [float(np.average(values[rows], weights=weights[rows])) for rows in bins]

    found: dict[str, Any] = {
        "calibration": {"predicted": means(predicted), "actual": means(actual)}
    }
    if family.is_classification:
        found["accuracy"] = float(np.average((predicted > 0.5) == actual, weights=weights))
    return found
