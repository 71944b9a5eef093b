"""The lasso under the names that its families and groups are known by."""

from collections.abc import Sequence
from typing import ClassVar

from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from parsimon.estimators.base import estimator
from parsimon.estimators.linear import ElasticNet, Lasso


@estimator
class LogisticLasso(ClassifierMixin, ElasticNet):
    """Penalized logistic regression, for any two labels.

    It minimizes the mean log loss plus the penalty of `ElasticNet`, by default the lasso's. y may
    also be proportions, with their trials as ``sample_weight``. Folds are stratified, and
    ``criterion="auc"`` tunes for ranking in place of deviance.

    Attributes
    ----------
    classes_
    coef_ : ndarray of shape (n_features,)
        The change in the log odds of ``classes_[1]`` for one unit of each column.
    intercept_, selected_, alpha_, l1_ratio_, family_, dual_gap_, n_iter_
    path_, point_, tuning_, converged_, n_features_in_, feature_names_in_

    See Also
    --------
    AdaptiveLasso, MCP : With ``family="binomial"``, they shrink strong columns less.

    References
    ----------
    Friedman, Hastie and Tibshirani (2010), Regularization paths for generalized linear models via
    coordinate descent, J. Stat. Softw. 33.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> model = ps.LogisticLasso(alpha=0.2).fit(X, y)
    >>> model.selected_.tolist()
    ['worst radius', 'worst perimeter', 'worst concave points']
    >>> model.predict_proba(X[:1]).round(2)
    array([[0.81, 0.19]])
    """

    l1_ratio: float | Sequence[float] = 1.0
    family: ClassVar[str] = "binomial"  # type: ignore[misc]

    score = ElasticNet.score  # That of ClassifierMixin takes no offset.

    def __sklearn_tags__(self) -> Tags:
        return ElasticNet.__sklearn_tags__(self)


@estimator
class PoissonLasso(ElasticNet):
    """Penalized Poisson regression for counts and rates, with a log link.

    It minimizes half the mean deviance plus the penalty of `ElasticNet`, by default the lasso's.
    Give the log of each row's exposure as ``offset``, to ``fit`` and to ``predict``.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The change in the log of the mean for one unit of each column.
    intercept_, selected_, alpha_, l1_ratio_, family_, dual_gap_, n_iter_
    path_, point_, tuning_, converged_, n_features_in_, feature_names_in_

    See Also
    --------
    Lasso : With ``family="negative_binomial"``, for counts that vary more than their mean.

    References
    ----------
    Friedman, Hastie and Tibshirani (2010), Regularization paths for generalized linear models via
    coordinate descent, J. Stat. Softw. 33.

    Examples
    --------
    >>> import numpy as np
    >>> import parsimon as ps
    >>> rng = np.random.default_rng(0)
    >>> X, years = rng.standard_normal((2000, 4)), rng.uniform(1, 5, 2000)
    >>> visits = rng.poisson(years * np.exp(0.5 * X[:, 0]))
    >>> model = ps.PoissonLasso().fit(X, visits, offset=np.log(years))
    >>> model.predict([[0, 0, 0, 0], [1, 0, 0, 0]], offset=0).round(1)  # in one year
    array([1. , 1.7])
    """

    l1_ratio: float | Sequence[float] = 1.0
    family: ClassVar[str] = "poisson"  # type: ignore[misc]


@estimator
class GroupLasso(Lasso):
    """The lasso that keeps or drops whole groups of columns, such as a factor's indicators.

    A group's penalty is alpha times the root of its rank times the standard deviation of its part
    of the fit, so how it is coded makes no difference. A column that is alone is penalized as in
    `Lasso`. The columns of a group must share one ``penalty_factor``.

    Attributes
    ----------
    coef_, intercept_, selected_, alpha_, family_, classes_, dual_gap_, n_iter_
    path_, point_, tuning_, converged_, n_features_in_, feature_names_in_

    See Also
    --------
    MCP, AdaptiveLasso : Also take ``feature_groups``, and shrink strong groups less.
    BestSubset : Chooses among groups without shrinking.

    References
    ----------
    Yuan and Lin (2006), Model selection and estimation in regression with grouped variables,
    J. R. Statist. Soc. B 68.

    Simon and Tibshirani (2012), Standardization and the group lasso penalty, Statist. Sinica 22.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> model = ps.GroupLasso(alpha=10, feature_groups={"lipids": ["s3", "s4", "s5"]})
    >>> model.fit(X, y).selected_.tolist()
    ['bmi', 'bp', 's3', 's4', 's5', 's6']
    """
