"""``parsimon fit``: from a file to the answer, as plain data."""

from typing import Any

import numpy as np

import parsimon
from parsimon.cli import files
from parsimon.cli.terminal import gathering_warnings, stage
from parsimon.estimators.registry import METHODS, SETTINGS
from parsimon.runtime.records import records
from parsimon.selection import saved
from parsimon.tables import Encoded

_COMPLEXITY = ("alpha", "size", "n_steps", "n_components")


def fit_file(options: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    """What ``--json`` prints. ``settings`` are the estimator's parameters that the user gave."""
    method, picture = options["method"], options["plot"]
    files.check_outputs([options["file"]], plot=picture, save=options["save"])
    data = files.read_encoded(options)

    # Only now, so that a wrong file or column fails before scikit-learn loads.
    from parsimon.analysis.held_out import held_out_error, streamed_design_of, streamed_error

    model = configure(method, settings, data)
    design, seed = streamed_design_of(data) if data.is_streamed else None, settings["random_state"]
    with gathering_warnings() as caught:
        with stage("Fitting", compiles=True):
            details = _key_regressors(data) if method == "key-regressors" else {}
            if design:
                model._fit(design)
            else:
                model.fit(data.X, data.y)
        if not getattr(model, "proved_optimal_", True) or "time_limit" in settings:
            from parsimon.solvers.subsets.best import DEFAULT_SECONDS

            # Ten refits take as long again.
            model.time_limit = settings.get("time_limit", DEFAULT_SECONDS) / 10
        with stage("Measuring held-out error", compiles=True):
            held_out = (
                streamed_error(model, design, seed) if design else held_out_error(model, data, seed)
            )
    model.path_.feature_names = np.array(data.terms, object)
    details |= _details(model)
    if reason := model.path_.stop_reason:
        data.notes.append(f"The path ends early. {reason}")
    if picture:
        files.save_picture(picture, _panels(model, details))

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
    answer = {
        "method": method,
        **record,
        "selected": list(dict.fromkeys([*(n for n in record["selected"] if n in kept), *kept])),
        **{name: getattr(model, f"{name}_") for name in SETTINGS if _reports(model, name)},
        "criterion": model.tuning_.criterion if hasattr(model, "tuning_") else None,
        "rows_used": int(data.y.size),
        "columns_offered": len(data.recipe),
        **{key: records(value) for key, value in details.items()},
        "held_out": held_out,
        "notes": data.notes,
        "warnings": caught,
    }
    if options["save"]:
        saved.write(answer, options["save"])
    return answer


def _products(model: Any) -> dict[str, list[dict[str, Any]]]:
    """Each product that is used, as its two terms and their centres."""
    path, found = model.path_, {}
    for term in path.columns[(path.values[model.point_] != 0) & (path.columns >= path.n_features)]:
        pair = path.interactions.pairs[term - path.n_features]
        parts = zip(path.names(pair), path.interactions.center[pair].tolist(), strict=True)
        found[path.names([term])[0]] = [{"term": name, "center": center} for name, center in parts]
    return found


def _has(model: Any, parameter: str) -> bool:
    return parameter in model.get_params()


def _reports(model: Any, parameter: str) -> bool:
    return _has(model, parameter) and hasattr(model, f"{parameter}_")


def _option(parameter: str) -> str:
    return "--" + parameter.replace("_", "-")


def _takes(method: str, parameter: str) -> bool:
    """Whether the method leaves this parameter to the user."""
    entry = METHODS[method]
    return parameter not in entry.preset and _has(entry.make(), parameter)


def _users(parameter: str) -> list[str]:
    """It loads every estimator, so it is for error messages only."""
    return [method for method in METHODS if _takes(method, parameter)]


def configure(method: str, settings: dict[str, Any], data: Encoded) -> Any:
    model, settings = METHODS[method].make(), dict(settings)
    for name in settings:
        if not _takes(method, name):
            users = _users(name)
            raise ValueError(f"{_option(name)} applies only to --method {', '.join(users)}.")
        if name in _COMPLEXITY and "criterion" in settings:
            raise ValueError(
                f"Give {_option(name)} or --criterion, not both: a given {name} is not tuned."
            )
    if "keep" in settings:
        settings["keep"] = [j for name in settings["keep"] for j in data.positions(name)]
    if data.family != "gaussian":
        if not _takes(method, "family"):
            users = _users("family")
            raise ValueError(
                f"--method {method} has no {data.family} form; use {', '.join(users)}, or fit the "
                "target as a number with --family gaussian."
            )
        settings["family"] = data.family
    # Ridge keeps every column anyway, and a streamed fit has groups only for least squares.
    has_groups = method != "ridge" and not (data.is_streamed and data.family != "gaussian")
    if _has(model, "feature_groups") and has_groups:
        settings["feature_groups"] = data.sources
    elif len(set(data.sources)) < len(data.sources) and not method.startswith(
        ("ridge", "key", "pls", "pcr")
    ):
        data.notes.append("This method takes a factor's levels one at a time.")
    return model.set_params(**settings)


def _key_regressors(data: Encoded) -> dict[str, Any]:
    table = parsimon.key_regressors(data.X, data.y, feature_groups=data.sources)
    return {"key_regressors": table.sort_values("adjr2_change")}


def _details(model: Any) -> dict[str, Any]:
    """What only some methods have to say."""
    details = {
        key: getattr(model, f"{key}_")
        for key in ("proved_optimal", "table", "moves", "q", "bound")
        if hasattr(model, f"{key}_")
    }
    if hasattr(model, "frequency_"):
        details["frequencies"] = model.frequencies()
    if hasattr(model, "lower_"):
        details["intervals"] = model.summary().iloc[1:, 2:].rename_axis("term")
    if products := _products(model):
        details["centers"] = {p["term"]: p["center"] for parts in products.values() for p in parts}
    return details


def _panels(model: Any, details: dict[str, Any]) -> list[files.Panel]:
    plot = parsimon.plot
    panels: list[files.Panel] = [(plot.intervals if "intervals" in details else plot.path, model)]
    if "key_regressors" in details:
        panels.append((plot.key_regressors, details["key_regressors"]))
    extras = {"frequency_": plot.frequencies, "tuning_": plot.tuning, "table_": plot.subsets}
    return panels + [(draw, model) for needed, draw in extras.items() if hasattr(model, needed)]
