"""Every method by the name that the command line knows. Classes load late, for quick help."""

from pkgutil import resolve_name
from typing import Any, NamedTuple


class Entry(NamedTuple):
    """A class as ``module:name``, and the parameters that this name settles."""

    title: str
    estimator: str
    preset: dict[str, Any] = {}  # noqa: RUF012
    selects: bool = True  # One that keeps every column has no use for groups.

    def make(self) -> Any:
        return resolve_name(f"parsimon.estimators.{self.estimator}")(**self.preset)


METHODS = {
    "lasso": Entry("Lasso", "linear:Lasso"),
    "group-lasso": Entry("The group lasso", "presets:GroupLasso"),
    "elastic-net": Entry("Elastic net", "linear:ElasticNet"),
    "ridge": Entry("Ridge", "linear:Ridge", selects=False),
    "adaptive-lasso": Entry("The adaptive lasso", "reweighted:AdaptiveLasso"),
    "relaxed-lasso": Entry("The relaxed lasso", "reweighted:RelaxedLasso"),
    "visa": Entry("VISA", "reweighted:VISA"),
    "scad": Entry("SCAD", "nonconvex:SCAD"),
    "mcp": Entry("MCP", "nonconvex:MCP"),
    "bridge": Entry("The bridge", "nonconvex:Bridge"),
    "sqrt-lasso": Entry("The square-root lasso", "sqrt_lasso:SqrtLasso"),
    "dantzig": Entry("The Dantzig selector", "dantzig:Dantzig"),
    "bayesian-lasso": Entry("The Bayesian lasso", "bayesian:BayesianLasso"),
    "bayesian-mode": Entry("The Bayesian lasso's mode", "bayesian:BayesianLasso", {"method": "em"}),
    "bolasso": Entry("Bolasso", "resampled:Bolasso"),
    "stability": Entry("Stability selection", "resampled:StabilitySelection"),
    "best-subset": Entry("Best subset", "subsets:BestSubset"),
    "stepwise": Entry("Stepwise selection", "subsets:Stepwise"),
    "forward": Entry("Forward selection", "subsets:Stepwise", {"direction": "forward"}),
    "backward": Entry("Backward selection", "subsets:Stepwise", {"direction": "backward"}),
    "lars": Entry("Least angle regression", "greedy:Lars"),
    "lars-lasso": Entry("LARS-lasso", "greedy:Lars", {"method": "lasso"}),
    "lars-stagewise": Entry("LARS-stagewise", "greedy:Lars", {"method": "stagewise"}),
    "stagewise": Entry("Forward stagewise", "greedy:Stagewise"),
    "l2boost": Entry("Boosting", "greedy:L2Boost"),
    "pls": Entry("Partial least squares", "components:PLS", selects=False),
    "pcr": Entry("Principal component regression", "components:PCR", selects=False),
    "key-regressors": Entry(
        "Least squares", "linear:Ridge", {"alpha": 0.0, "family": "gaussian"}, selects=False
    ),
}

SETTINGS = ("alpha", "lam", "size", "n_steps", "n_components", "l1_ratio", "phi")
"""The parameters that a fit may choose; each has an attribute with a final underscore."""
