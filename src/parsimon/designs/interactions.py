"""Products of columns, as further columns."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from parsimon.runtime.arrays import AnyMatrix, Floats, Ints


@dataclass(frozen=True, eq=False)
class Interactions:
    """Term ``p + k`` is the product of the two columns ``pairs[k]``, each less its ``center``.

    Centring keeps a product apart from its factors. Sparse columns are left as they are.
    """

    pairs: Ints
    center: Floats

    def terms(self, X: AnyMatrix, index: Ints) -> AnyMatrix:
        """The terms at the increasing positions ``index``, for these rows."""
        p = X.shape[1]
        plain, (a, b) = index[index < p], self.pairs[index[index >= p] - p].T
        if sparse.issparse(X):
            X = sparse.csc_array(X, dtype=float)
            if not self.center.any():
                return sparse.hstack([X[:, plain], X[:, a] * X[:, b]], format="csc")
        terms = np.empty((X.shape[0], index.size), order="F")
        used, places = np.unique(np.concatenate([plain, a, b]), return_inverse=True)
        columns = np.asfortranarray(
            X[:, used].toarray() if sparse.issparse(X) else X[:, used], float
        )
        terms[:, : plain.size] = columns[:, places[: plain.size]]
        columns -= self.center[used]
        for k, (left, right) in enumerate(places[plain.size :].reshape(2, -1).T, plain.size):
            np.multiply(columns[:, left], columns[:, right], out=terms[:, k])
        return terms
