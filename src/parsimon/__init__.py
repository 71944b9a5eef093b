"""Exact, fast variable selection and penalized regression."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from parsimon import families as families
    from parsimon import plot as plot
    from parsimon.analysis.comparison import compare as compare
    from parsimon.analysis.dropping import drop_test as drop_test
    from parsimon.analysis.forest import forest_importance as forest_importance
    from parsimon.analysis.intervals import intervals as intervals
    from parsimon.analysis.key_regressors import key_regressors as key_regressors
    from parsimon.analysis.lags import ADL as ADL
    from parsimon.analysis.reduction import Reduction as Reduction
    from parsimon.analysis.reduction import reduce as reduce
    from parsimon.estimators.bayesian import BayesianLasso as BayesianLasso
    from parsimon.estimators.components import PCR as PCR
    from parsimon.estimators.components import PLS as PLS
    from parsimon.estimators.dantzig import Dantzig as Dantzig
    from parsimon.estimators.greedy import L2Boost as L2Boost
    from parsimon.estimators.greedy import Lars as Lars
    from parsimon.estimators.greedy import Stagewise as Stagewise
    from parsimon.estimators.linear import ElasticNet as ElasticNet
    from parsimon.estimators.linear import Lasso as Lasso
    from parsimon.estimators.linear import Ridge as Ridge
    from parsimon.estimators.locality import LPP as LPP
    from parsimon.estimators.nonconvex import MCP as MCP
    from parsimon.estimators.nonconvex import SCAD as SCAD
    from parsimon.estimators.nonconvex import Bridge as Bridge
    from parsimon.estimators.paths import lars_path as lars_path
    from parsimon.estimators.paths import lasso_path as lasso_path
    from parsimon.estimators.presets import GroupLasso as GroupLasso
    from parsimon.estimators.presets import LogisticLasso as LogisticLasso
    from parsimon.estimators.presets import PoissonLasso as PoissonLasso
    from parsimon.estimators.resampled import Bolasso as Bolasso
    from parsimon.estimators.resampled import StabilitySelection as StabilitySelection
    from parsimon.estimators.reweighted import VISA as VISA
    from parsimon.estimators.reweighted import AdaptiveLasso as AdaptiveLasso
    from parsimon.estimators.reweighted import RelaxedLasso as RelaxedLasso
    from parsimon.estimators.sqrt_lasso import SqrtLasso as SqrtLasso
    from parsimon.estimators.subsets import BestSubset as BestSubset
    from parsimon.estimators.subsets import Stepwise as Stepwise
    from parsimon.selection.select import select as select
    from parsimon.selection.selection import Selection as Selection
    from parsimon.selection.selection import load as load
    from parsimon.solvers.coef_path import CoefPath as CoefPath
    from parsimon.tuning import Tuning as Tuning

__version__ = "0.2.0.dev0"

# Names load on first use, so that importing the package costs no Numba or scikit-learn.
_MODULES = {
    "analysis.comparison": ["compare"],
    "analysis.dropping": ["drop_test"],
    "analysis.forest": ["forest_importance"],
    "analysis.intervals": ["intervals"],
    "analysis.key_regressors": ["key_regressors"],
    "analysis.lags": ["ADL"],
    "analysis.reduction": ["Reduction", "reduce"],
    "estimators.components": ["PCR", "PLS"],
    "estimators.locality": ["LPP"],
    "estimators.bayesian": ["BayesianLasso"],
    "estimators.nonconvex": ["MCP", "SCAD", "Bridge"],
    "estimators.dantzig": ["Dantzig"],
    "estimators.resampled": ["Bolasso", "StabilitySelection"],
    "estimators.reweighted": ["VISA", "AdaptiveLasso", "RelaxedLasso"],
    "estimators.sqrt_lasso": ["SqrtLasso"],
    "estimators.presets": ["GroupLasso", "LogisticLasso", "PoissonLasso"],
    "estimators.greedy": ["L2Boost", "Lars", "Stagewise"],
    "estimators.linear": ["ElasticNet", "Lasso", "Ridge"],
    "estimators.paths": ["lars_path", "lasso_path"],
    "estimators.subsets": ["BestSubset", "Stepwise"],
    "selection.select": ["select"],
    "selection.selection": ["Selection", "load"],
    "solvers.coef_path": ["CoefPath"],
    "tuning": ["Tuning"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = ["families", "plot", *_HOMES]


def __getattr__(name: str) -> Any:
    if name in ("families", "plot"):
        return import_module(f"parsimon.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'parsimon' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"parsimon.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
