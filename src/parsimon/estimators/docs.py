"""The parameters and attributes that several docstrings share. A docstring's own entry wins."""

from parsimon.runtime.docstrings import Glossary

_DATA = """
X : array, sparse matrix or frame of shape (n_rows, n_features)
    The columns, as finite numbers.
y : array of shape (n_rows,)
    The response.
sample_weight : array of shape (n_rows,), optional
    Frequencies: a weight of 2 is the row twice, and 0 deletes it.
groups : array of shape (n_rows,), optional
    Rows with the same label share a fold.
offset : array of shape (n_rows,), optional
    A fixed part of the linear predictor, such as the log of each count's exposure. A model that
    was fitted with one needs one to predict.
time : array of shape (n_rows,), optional
    Evenly spaced numbers, dates or quarters that order the rows. By default an index of dates
    does, or else they are taken to be in order.
"""

_SETTINGS = """
criterion : str, default="cv"
    How the point of the path is chosen, unless it is given. "cv" is the held-out mean squared
    error or deviance, and "cv1se" takes the simplest model within one standard error of its best.
    "loo" holds out one row at a time, unless ``cv`` or ``groups`` is given. "auc" is the held-out
    ranking of two classes. "aic", "bic", "ebic", "cp", "gcv" and "adjr2" need no folds.
cv : int, array of shape (n_rows,), splitter or iterable of (train, test), optional
    The folds: their number, each row's fold, a scikit-learn splitter, or the rows of each. By
    default 10 shuffled folds, stratified for classes. Scaling is learned inside each.
standardize : bool, default=True
    Whether the method sees each column over its standard deviation. Either way, coefficients are
    given in the units of X.
fit_intercept : bool, default=True
    Whether the model has an intercept, which is never penalized.
random_state : int, RandomState or None, default=0
    Seeds the folds and any other random draws. A seed gives one result on any number of threads.
n_jobs : int or None, default=-1
    The most threads to use. Both -1 and None are all cores, and -2 is all but one.
family : str or Family, default="gaussian"
    The loss: "gaussian", "binomial", "poisson", "gamma", "tweedie", "negative_binomial", "huber",
    or an object of `parsimon.families`. Half its mean deviance takes the place of half the mean
    squared error. "binomial" takes two labels, or proportions with their trials as weights.
feature_groups : sequence or mapping, optional
    Columns that count as one, such as a factor's indicators, and are kept or dropped together: a
    label for each column, lists of columns, or a mapping from names to such lists.
ax : matplotlib.axes.Axes, optional
    Where to draw. By default on a new figure.
"""

_PENALTIES = """
alpha : float, optional
    The strength of the penalty, at least 0. Tuned by ``criterion`` when left out.
alphas : int or sequence of float, optional
    The alphas of the path, in any order, or how many an automatic grid has: by default 100,
    log-spaced down from where the first column enters. Unused if one alpha is given.
alpha_min_ratio : float, optional
    The last alpha of an automatic grid over its first, between 0 and 1. By default 1e-4, or 1e-2
    if columns outnumber rows, and tuning may go lower.
max_size : int, optional
    Ends the path before its first point with more than this many nonzero coefficients. It is an
    error if no point is left.
penalty_factor : array of shape (n_features,), optional
    Multiplies each column's penalty, and is not rescaled. Zero leaves a column unpenalized, so
    that it is always kept, and infinity excludes it. A Series is matched to the columns by name.
tol : float, default=1e-7
    The largest duality gap, over the objective of the empty model, that passes without a warning.
max_iter : int, default=100_000
    The most steps or sweeps for each alpha.
bound : float, optional
    In place of alpha, a limit on ``sum(f * (l1_ratio * |b| + (1 - l1_ratio) * b**2))``, in the
    terms of `ElasticNet`. The fit is the best within it. Only for least squares without groups.
lower : float or array of shape (n_features,), optional
    The least that each coefficient may be, in the units of X. At most 0, and not with groups.
upper : float or array of shape (n_features,), optional
    The most that each coefficient may be, in the units of X. At least 0, and not with groups.
positive : bool, default=False
    Whether to allow no negative coefficient, as ``lower=0`` does.
solver : {"auto", "cd"}, default="auto"
    With "cd" it uses pathwise coordinate descent alone, which meets the same ``tol``, usually
    more slowly.
l1_ratio : float or sequence of float, default=1.0
    The L1 share of the penalty, as in `ElasticNet`. A sequence is tuned together with alpha.
phi : float or sequence of float, optional
    The share of alpha that the lasso's columns get in the second stage, from 0, which leaves them
    unpenalized, to 1, the lasso. By default 1, 0.75, 0.5, 0.25 and 0 are tuned with alpha.
cluster_correlation : float, default=0.9
    Columns with at least this correlation with a frequent one are in its cluster.
"""

_SIZES = """
size : int, optional
    The most columns in the model, those of ``keep`` included. Tuned when left out.
keep : column or sequence of columns, optional
    The names or positions of columns that are always in the model.
interactions : bool, "quadratic" or sequence of pairs, default=False
    Offer products of two columns: all of them, those and the squares, or the named ones. A
    product may be in the model only with both of its columns. It shows in ``summary``, and not in
    ``coef_``.
n_steps : int, optional
    The most steps to take. Tuned by ``criterion`` when left out.
n_components : int, optional
    Tuned when left out. Fewer are used once the signal or the rank runs out.
"""

_FITTED = """
coef_ : ndarray of shape (n_features,)
    The coefficients, in the units of X.
intercept_ : float
    The intercept; 0 if none was fitted.
selected_ : ndarray
    The kept columns: names for a frame, else positions.
path_ : CoefPath
    All the models that were candidates, fitted to all rows.
point_ : int
    The place of this model on ``path_``.
tuning_ : Tuning
    How each point of ``path_`` scored. Only if something was tuned.
converged_ : bool
    Whether every fit finished, in the folds too. If not, ``fit`` warns.
n_features_in_ : int
    The number of columns of X.
feature_names_in_ : ndarray of shape (n_features,)
    Their names. Only if X was a frame whose columns have names.
alpha_ : float
    The strength of the penalty in this fit.
l1_ratio_ : float
    The L1 share that gives this fit together with ``alpha_``.
phi_ : float
    The share of alpha that the second stage used.
family_ : Family
    The loss, with any parameter, such as theta or delta, as it was estimated on all rows.
classes_ : ndarray of shape (2,)
    For the binomial family only: the labels, sorted. The model is for the log odds of the second.
dual_gap_ : float
    How far the objective can be above its minimum, over the objective of the empty model.
n_iter_ : int
    The steps or sweeps that the solver took at this point, at least 1.
size_ : int
    The number of terms in the model.
n_steps_ : int
    The steps to this model; fewer than ``n_steps`` if no further step could lower the error.
"""

_VOTES = """
frequency_ : ndarray of shape (n_features,)
    The share of the fits that picked each column.
cluster_ : ndarray of shape (n_features,)
    The position of the column that leads each one's cluster of near duplicates.
cluster_frequency_ : ndarray of shape (n_features,)
    The share of the fits that picked any column of that cluster.
picks_ : sparse array of shape (n_fits, n_features)
    Whether each fit picked each column.
"""

_COMPONENTS = """
n_components_ : int
    The number of components that are used.
paths_ : list of CoefPath
    With several responses only: the path of each. ``path_`` is then that of the first.
x_scores_ : ndarray of shape (n_rows, n_components_)
    The components of the fitted rows, as ``transform`` gives them. Not for a Dask X.
x_rotations_ : ndarray of shape (n_features, n_components_)
    The scores are the standardized columns times these.
x_loadings_ : ndarray of shape (n_features, n_components_)
    The slopes of the standardized columns on each score. A component's largest is positive.
x_weights_ : ndarray of shape (n_features, n_components_)
    Each component's direction, of length 1, in what the earlier ones leave of the columns.
y_loadings_ : ndarray of shape (n_responses, n_components_)
    The slopes of each response on the scores. Several responses are standardized for this.
explained_variance_ : ndarray of shape (n_components_,)
    The variance of each score.
explained_variance_ratio_ : ndarray of shape (n_components_,)
    Each component's share of the variance of the standardized columns.
y_explained_ratio_ : ndarray of shape (n_components_,)
    Each component's share of the variance of y.
"""

documented = Glossary(_DATA + _SETTINGS + _PENALTIES + _SIZES + _FITTED + _VOTES + _COMPONENTS).fill
