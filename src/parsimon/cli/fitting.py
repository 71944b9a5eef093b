"""``parsimon fit``: from a file to the answer, as plain data."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

import parsimon
from parsimon.cli.terminal import stage
from parsimon.tables import encode, read_table

_METHODS = {"lasso": "Lasso", "elastic-net": "ElasticNet", "ridge": "Ridge"}


def fit_file(
    file: Path,
    target: str,
    method: str,
    settings: dict[str, Any],
    factors: list[str],
    ignore: list[str],
) -> dict[str, Any]:
    """What ``--json`` prints."""
    if "l1_ratio" in settings and method != "elastic-net":
        raise ValueError("--l1-ratio applies only to --method elastic-net.")
    if "alpha" in settings and "criterion" in settings:
        raise ValueError("Give --alpha or --criterion, not both: a given alpha is not tuned.")
    with stage("Reading"):
        data = encode(read_table(file), target, factors, ignore)

    # Only now, so that a wrong file or column fails before scikit-learn loads.
    from parsimon.analysis.held_out import held_out_error

    model = getattr(parsimon, _METHODS[method])(**settings)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        with stage("Fitting", compiles=True):
            model.fit(data.X, data.y)
        with stage("Measuring held-out error", compiles=True):
            held_out = held_out_error(model, data.X, data.y, settings["random_state"])

    summary = model.summary().iloc[1:]
    place = {name: j for j, name in enumerate(model.get_feature_names_out())}
    kept = np.asarray(model.selected_)[[place[name] for name in summary.index]]
    terms = [data.terms[j] for j in kept]
    return {
        "method": method,
        "target": data.target,
        "alpha": model.alpha_,
        **({"l1_ratio": model.l1_ratio_} if method == "elastic-net" else {}),
        "criterion": None if "alpha" in settings else model.criterion,
        "rows_used": data.y.size,
        "columns_offered": len(set(data.sources)),
        "selected": list(dict.fromkeys(data.sources[j] for j in kept)),
        "coefficients": dict(zip(terms, summary["coefficient"], strict=True)),
        "per_sd": dict(zip(terms, summary["per_sd"], strict=True)),
        "intercept": model.intercept_,
        "held_out": held_out._asdict(),
        "notes": data.notes,
        "warnings": list(dict.fromkeys(str(warning.message) for warning in caught)),
    }
