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

    Minimizes the mean log loss plus `ElasticNet`'s penalty, with ``l1_ratio=1`` by default. Folds
    are stratified, and ``criterion="auc"`` tunes for ranking in place of deviance.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
    coef_ : ndarray of shape (n_features,)
        Changes in the log odds of ``classes_[1]``.
    """

    l1_ratio: float | Sequence[float] = 1.0
    family: ClassVar[str] = "binomial"  # type: ignore[misc]

    score = ElasticNet.score  # That of ClassifierMixin takes no offset.

    def __sklearn_tags__(self) -> Tags:
        return ElasticNet.__sklearn_tags__(self)


@estimator
class PoissonLasso(ElasticNet):
    """Penalized Poisson regression for counts and rates, with a log link.

    Minimizes half the mean deviance plus `ElasticNet`'s penalty, with ``l1_ratio=1`` by default.
    Give the log of each row's exposure as ``offset``, to ``fit`` and to ``predict``.
    """

    l1_ratio: float | Sequence[float] = 1.0
    family: ClassVar[str] = "poisson"  # type: ignore[misc]


@estimator
class GroupLasso(Lasso):
    """The lasso that keeps or drops whole groups of columns, such as a factor's indicators.

    A group's penalty is alpha times the root of its rank times the standard deviation of its part
    of the fit, so how it is coded makes no difference (Simon and Tibshirani 2012). A column that
    is alone is penalized as in `Lasso`. Other parameters are as in `ElasticNet`.

    Parameters
    ----------
    feature_groups : sequence or mapping, optional
        A label for each column, lists of columns, or a mapping from names to such lists.
    """
