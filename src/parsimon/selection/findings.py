"""What a finished procedure has found, as plain data."""

from typing import Any

import numpy as np
from scipy.stats import rankdata

from parsimon.analysis import comparison
from parsimon.analysis.held_out import described
from parsimon.designs import FAMILIES, Family, Problem
from parsimon.designs.glm import linear_part
from parsimon.designs.streamed_glm import StreamedGlm
from parsimon.runtime import progress
from parsimon.runtime.arrays import Floats
from parsimon.runtime.families import misranked
from parsimon.runtime.records import records
from parsimon.selection.candidates import LASSO, RELAXED, RIDGE, SUBSET
from parsimon.selection.procedure import EMPTY, Pick, Procedure
from parsimon.selection.sample import TableSample
from parsimon.selection.saved import model_record
from parsimon.solvers.subsets.subset import Subset
from parsimon.tables import Encoded
from parsimon.tuning.tuner import mean_and_se

N_RESAMPLES = 100
STAND_IN = 0.8  # the correlation from which one column could replace another
_CLEARLY = 0.02  # the share of the error that a dense model must save
_MOST_LISTED, _MOST_EXPLAINED = 5, 200


def findings(procedure: Procedure, data: Encoded, seed: int) -> dict[str, Any]:
    with progress.part(0.7):
        procedure.train()
    pick, family = procedure.choose(procedure.everything), FAMILIES[data.family]
    answer = _model(procedure, pick, data)
    with progress.part(0.3):
        is_slow = isinstance(procedure.problem, StreamedGlm)  # Each resample costs passes.
        frequency = procedure.frequency(pick, N_RESAMPLES // (5 if is_slow else 1), seed)

    # Each outer fold repeats the whole choice without its own rows.
    outer, label = procedure.outer, procedure.candidates.label
    picks = {"select": [procedure.choose(train) for train, _ in outer]}
    picks |= {k: [procedure.best_of(train, k) for train, _ in outer] for k in procedure.kinds}
    picks["empty"] = [EMPTY] * len(outer)
    errors, kept, seconds = np.empty((len(outer), len(picks))), [], []
    for k, (name, row) in enumerate(picks.items()):
        fits = [procedure.trained[train] for train, _ in outer]
        errors[:, k] = [
            fit.error(test, own) for fit, (_, test), own in zip(fits, outer, row, strict=True)
        ]
        points = [fit.locate(own) for fit, own in zip(fits, row, strict=True)]
        kept.append([np.unique(label[path.columns[path.values[at] != 0]]) for path, at in points])
        seconds.append(np.mean([fit.fits.seconds.get(name, np.nan) for fit in fits]))
    weights = procedure.weights(outer)
    table = comparison.tabulate(list(picks), errors, weights, kept, seconds)
    error, se, baseline = *table.iloc[0, :2], table["error"].iloc[-1]

    names = [step.name for step in data.recipe]
    shares = dict(zip(names, frequency.tolist(), strict=True))
    missed = [
        names[j] for j in np.argsort(-frequency, kind="stable")[: len(answer["selected"]) + 5]
    ]
    answer |= {
        "rows_used": procedure.sample.n_rows,
        "columns_offered": len(names),
        "held_out": described(family, error, se, baseline, len(outer)),
        "frequency": {name: shares[name] for name in answer["selected"]},
        "runners_up": {
            n: shares[n] for n in missed if n not in answer["selected"] and shares[n] >= 0.3
        },
        "stand_ins": _stand_ins(linear_part(procedure.problem), answer, data),
        "look_alikes": _look_alikes(procedure, data),
        "comparison": records(table),
        "curves": {kind: _curve(procedure, kind) for kind in (SUBSET, RELAXED, LASSO)},
    }
    if isinstance(procedure.sample, TableSample):
        answer |= _from_predictions(procedure, procedure.sample, picks["select"], family)
    rivals = [name for name in (RIDGE, LASSO) if name in picks]
    rival = min(rivals, key=lambda name: table["error"][name])
    gain, doubt = mean_and_se(errors[:, 0] - errors[:, list(picks).index(rival)], weights)
    if (
        gain > max(2 * doubt, _CLEARLY * error)
        and table["error"][rival] < (1 - _CLEARLY) * baseline
    ):
        dense = _model(procedure, procedure.best_of(procedure.everything, rival), data)
        dense["held_out"] = described(
            family, table["error"][rival], table["se"][rival], baseline, len(outer)
        )
        if len(dense["selected"]) > len(answer["selected"]):
            answer["dense"] = dense
    return answer


def _model(procedure: Procedure, pick: Pick, data: Encoded) -> dict[str, Any]:
    path, point = procedure.trained[procedure.everything].locate(pick)
    values = path.values[point]
    order = np.argsort(-np.abs(values * path.sd), kind="stable")
    order = order[values[order] != 0]
    terms = [data.terms[j] for j in path.columns[order]]
    return {"method": pick.kind} | model_record(
        data, terms, values[order], (values * path.sd)[order], path.intercept[point]
    )


def _stand_ins(problem: Problem, answer: dict[str, Any], data: Encoded) -> dict[str, Any]:
    """For each kept column, the others that correlate most with it, if that is enough."""
    place, found = {term: j for j, term in enumerate(data.terms)}, dict[str, Any]()
    index = np.array(sorted(place[term] for term in list(answer["coefficients"])[:_MOST_EXPLAINED]))
    for j, row in zip(index, problem.gram_rows(index) if index.size else [], strict=True):
        others = found.setdefault(data.sources[j], {})
        near = np.flatnonzero(np.abs(row) >= STAND_IN)
        for k in near[np.argsort(-np.abs(row[near]), kind="stable")]:
            if data.sources[k] != data.sources[j] and len(others) < _MOST_LISTED:
                others.setdefault(data.sources[k], float(row[k].clip(-1, 1)))
    return {name: found[name] for name in answer["selected"] if found.get(name)}


def _look_alikes(procedure: Procedure, data: Encoded) -> list[str]:
    """Columns that all but determine the target alone: in value, in rank, or by separating it."""
    linear, sample = linear_part(procedure.problem), procedure.sample
    units = procedure.candidates.units
    mse, size = Subset(linear, units._replace(is_forced=np.zeros_like(units.is_forced))).moves()
    left = mse / (linear.null_mse or 1.0) * linear.n_rows / np.maximum(linear.n_rows - size, 1e-9)
    found = []
    for unit in np.argsort(left, kind="stable")[:_MOST_LISTED].tolist():
        is_alike, terms = left[unit] < 0.02, np.flatnonzero(units.label == unit)
        if (
            not is_alike
            and left[unit] < 0.9
            and terms.size == 1
            and isinstance(sample, TableSample)
        ):
            rows = sample.design.rows[:: 1 + sample.n_rows // 5_000]
            x, y = sample.design.X[:, terms][rows] @ np.ones(1), sample.design.y[rows]
            if data.family == "binomial":
                is_alike = (
                    min(y.sum(), (1 - y).sum()) >= 10
                    and abs(misranked(y, x[:, None], np.ones(y.size))[0] - 0.5) > 0.499
                )
            elif np.ptp(x) and np.ptp(y):
                is_alike = abs(np.corrcoef(rankdata(x), rankdata(y))[0, 1]) > 0.995
        found += [data.recipe[unit].name] * bool(is_alike)
    return found


def _curve(procedure: Procedure, kind: str) -> dict[str, list[float]]:
    """Held-out error along a path, by the number of columns."""
    everything, label = procedure.everything, procedure.candidates.label
    path = procedure.trained[everything].fits.paths[kind]
    weights = procedure.weights(procedure.splits(everything))
    sizes = [np.unique(label[path.columns[values != 0]]).size for values in path.values]
    return {
        "size": sizes,
        "error": mean_and_se(procedure.curve(everything, kind), weights)[0].tolist(),
    }


def _from_predictions(
    procedure: Procedure, sample: TableSample, picks: list[Pick], family: Family
) -> dict[str, Any]:
    """Held-out predictions beside the truth, as means of enough rows that none can be told."""
    parts = []
    for (train, test), pick in zip(procedure.outer, picks, strict=True):
        path, point = procedure.trained[train].locate(pick)
        blocks = sample.rows_taught_by(procedure.counts(train))
        held = blocks.design.held_out(blocks.rows(procedure.counts(frozenset([test]))))
        used = path.values[point].nonzero()[0]
        model = path.columns[used], path.values[point, None][:, used], path.intercept[point, None]
        eta = np.concatenate([part[:, 0] for _, part in held.predictions(*model)])
        parts.append([family.mean(eta), blocks.design.y[held.rows], held.weights])
    predicted, actual, weights = np.hstack(parts)
    bins = np.array_split(predicted.argsort(kind="stable"), np.clip(predicted.size // 5, 1, 25))

    def means(values: Floats) -> list[float]:
        return [float(np.average(values[rows], weights=weights[rows])) for rows in bins]

    found: dict[str, Any] = {
        "calibration": {"predicted": means(predicted), "actual": means(actual)}
    }
    if family is Family.BINOMIAL:
        found["accuracy"] = float(np.average((predicted > 0.5) == actual, weights=weights))
    return found
