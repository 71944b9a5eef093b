"""Degrees of freedom of lasso and elastic-net fits."""

import numpy as np
from scipy.linalg import lapack

from parsimon.matrices import Block
from parsimon.runtime.arrays import DEPENDENT, Floats


def net_df(block: Block, active: np.ndarray, l2s: Floats, penalty_factor: Floats) -> Floats:
    """``trace(G (G + l2 diag(penalty_factor))^+)`` on each support; without ``l2``, its rank.

    ``active`` has a row for each point; its columns and ``penalty_factor`` are those of ``block``.
    """
    gram = block.gram(block)
    df = np.zeros(l2s.size)
    for point, l2 in enumerate(l2s):
        support = np.flatnonzero(active[point])
        if support.size == 0:
            continue
        ridge = l2 * penalty_factor[support]
        matrix = gram[np.ix_(support, support)] + np.diag(ridge)
        square = matrix.diagonal().copy()
        matrix /= np.sqrt(np.outer(square, square))
        root, pivots, rank, _ = lapack.dpstrf(matrix.T, tol=DEPENDENT, overwrite_a=True)
        df[point] = rank
        if l2 > 0:
            inverse = np.triu(lapack.dtrtri(root[:rank, :rank])[0])
            df[point] -= (ridge / square)[pivots[:rank] - 1] @ (inverse**2).sum(axis=1)
    return df
