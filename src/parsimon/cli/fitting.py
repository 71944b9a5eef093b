"""``parsimon fit``: from a table to the answer, as plain data."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

import parsimon
from parsimon.cli import outputs
from parsimon.cli.methods import configure
from parsimon.cli.terminal import gathering_warnings, stage
from parsimon.estimators.registry import SETTINGS
from parsimon.runtime.records import records
from parsimon.selection import saved
from parsimon.tables import Encoded


def fit_table(
    data: Encoded, method: str, settings: dict[str, Any], picture: Path | None
) -> dict[str, Any]:
    """What ``--json`` prints. ``settings`` are the estimator's parameters that the user gave."""
    # Only now, so that a wrong file or column fails before scikit-learn loads.
    from parsimon.analysis.held_out import held_out_error, streamed_design_of, streamed_error

    model, seed = configure(method, settings, data), settings["random_state"]
    design = streamed_design_of(data) if data.is_streamed else None
    with gathering_warnings() as caught:
        with stage("Fitting", compiles=True):
            details = _key_regressors(data) if method == "key-regressors" else {}
            if design:
                model._fit(design)
            else:
                model.fit(data.X, data.y)
        _share_time_limit(model, settings.get("time_limit"))
        with stage("Measuring held-out error", compiles=True):
            held_out = (
                streamed_error(model, design, seed) if design else held_out_error(model, data, seed)
            )
    model.path_.feature_names = np.array(data.terms, object)
    details |= _details(model)
    if reason := model.path_.stop_reason:
        data.notes.append(f"The path ends early. {reason}")
    for name, value in asdict(model.path_.family).items():
        how = ", estimated from a pilot fit" if data.family.needs_pilot else ""
        data.notes.append(f"The family's {name} is {value:.4g}{how}.")
    if picture:
        outputs.save_picture(picture, _panels(model, details))
    record = _record(model, data)
    chosen = [name for name in SETTINGS if name in model.get_params()]
    return {
        "method": method,
        **record,
        **asdict(model.path_.family),
        **_attributes(model, chosen),
        "criterion": model.tuning_.criterion if hasattr(model, "tuning_") else None,
        "rows_used": int(data.y.size),
        "columns_offered": len(data.recipe),
        **{key: records(value) for key, value in details.items()},
        "held_out": held_out,
        "description": data.description(record["selected"]),
        "notes": data.notes,
        "warnings": caught,
    }


def _share_time_limit(model: Any, given: float | None) -> None:
    """Where a search for the best subset is cut short, all refits together take as long again."""
    if given is not None or not getattr(model, "proved_optimal_", True):
        from parsimon.estimators.base import DEFAULT_FOLDS
        from parsimon.solvers.subsets.best import DEFAULT_SECONDS

        model.time_limit = (DEFAULT_SECONDS if given is None else given) / DEFAULT_FOLDS


def _record(model: Any, data: Encoded) -> dict[str, Any]:
    summary = model.summary().iloc[1:]
    if summary.index.has_duplicates:
        raise ValueError("A column has the name of a product of two others; rename it.")
    record = saved.model_record(
        data,
        list(summary.index),
        summary["coefficient"],
        summary["per_sd"],
        model.intercept_,
        _products(model),
    )
    # A sampled fit has a coefficient for every column, and keeps only those that it is sure of.
    kept = dict.fromkeys(data.sources[j] for j in model._support.nonzero()[0])
    strongest = dict.fromkeys(name for name in record["selected"] if name in kept)
    return record | {"selected": list(strongest | kept)}


def _attributes(model: Any, names: list[str]) -> dict[str, Any]:
    """Those of these fitted attributes that the model has."""
    return {name: getattr(model, f"{name}_") for name in names if hasattr(model, f"{name}_")}


def _products(model: Any) -> dict[str, list[dict[str, Any]]]:
    """Each product that is used, as its two terms and their centres."""
    path, found = model.path_, {}
    for term in path.columns[(path.values[model.point_] != 0) & (path.columns >= path.n_features)]:
        pair = path.interactions.pairs[term - path.n_features]
        parts = zip(path.names(pair), path.interactions.center[pair].tolist(), strict=True)
        found[path.names([term])[0]] = [{"term": name, "center": center} for name, center in parts]
    return found


def _key_regressors(data: Encoded) -> dict[str, Any]:
    table = parsimon.key_regressors(data.X, data.y, feature_groups=data.sources)
    return {"key_regressors": table.sort_values("adjr2_change")}


def _details(model: Any) -> dict[str, Any]:
    """What only some methods have to say."""
    details = _attributes(model, ["proved_optimal", "table", "moves", "q", "bound"])
    if hasattr(model, "frequency_"):
        details["frequencies"] = model.frequencies()
    if hasattr(model, "lower_"):
        details["intervals"] = model.summary().iloc[1:, 2:].rename_axis("term")
    if products := _products(model):
        details["centers"] = {p["term"]: p["center"] for parts in products.values() for p in parts}
    return details


def _panels(model: Any, details: dict[str, Any]) -> list[outputs.Panel]:
    plot = parsimon.plot
    panels: list[outputs.Panel] = [(plot.intervals if "intervals" in details else plot.path, model)]
    if "key_regressors" in details:
        panels.append((plot.key_regressors, details["key_regressors"]))
    extras = {"frequency_": plot.frequencies, "tuning_": plot.tuning, "table_": plot.subsets}
    return panels + [(draw, model) for needed, draw in extras.items() if hasattr(model, needed)]
