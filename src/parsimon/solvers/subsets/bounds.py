"""Branch and bound over independent columns (Furnival and Wilson 1974).

A node is a model whose free units are sorted by falling cost of dropping them. Child i drops unit
i and locks those before it. Nothing below a child fits better than it does, or has fewer columns
than are locked, so most children are never visited.
"""

from collections.abc import Iterator

import numpy as np

from parsimon.runtime.arrays import Bools, Floats, Ints
from parsimon.runtime.jit import kernel
from parsimon.solvers.subsets.terms import Layout, add_outer, inverse_form

_BURST = 2_000_000  # work between reports, which let the caller lower the ceiling
_SIZE, _LOCKED, _FREE, _LEFT = range(4)  # A node's columns, locked columns, units and children


def descend(
    inverse: Floats, coef: Floats, mse: float, label: Ints, parents: Ints, ceiling: Floats
) -> Iterator[tuple[int, list[tuple[float, int, Ints]]]]:
    """Search all subsets of a model for those with ``error < ceiling[size]``, which never rises.

    Yields the work done, and the error, size and units of each find. The caller may lower
    ``ceiling`` in place. ``inverse`` is that of the model's G, and ``coef`` its solution.
    """
    n_terms = len(parents)
    p = label.size
    layout = Layout.of(label, n_terms, np.ones(p, bool))
    blocks = [inverse[np.ix_(*[layout.columns(term)] * 2)] for term in layout.wide]
    entries = layout.pack(inverse.diagonal(), blocks)
    fits = np.empty((n_terms + 1, p + entries.size + 1))
    fits[0] = np.concatenate([coef, entries, [mse]])
    nodes, free = np.empty((n_terms + 1, 4), np.int64), np.empty((n_terms + 1, n_terms), np.int64)
    nodes[0] = (p, 0, n_terms, -1)
    free[0] = np.arange(n_terms)
    stack = fits, nodes, free, np.empty(free.shape), np.empty((p, p))
    marks = np.zeros(n_terms + 1, bool), np.zeros(n_terms + 1, np.int64)
    kept = np.empty((32, n_terms), bool)
    found = np.empty((32, 2))
    depth = 0
    while depth >= 0:
        depth, work, count = _burst(
            inverse, layout, parents, ceiling, *stack, *marks, kept, found, depth
        )
        finds = zip(found[:count].tolist(), kept[:count], strict=True)
        yield work, [(error, int(size), is_kept.nonzero()[0]) for (error, size), is_kept in finds]


@kernel
def _burst(
    inverse: Floats,
    layout: Layout,
    parents: Ints,
    ceiling: Floats,
    fits: Floats,
    nodes: Ints,
    free: Ints,
    costs: Floats,
    drops: Floats,
    is_gone: Bools,
    needed: Ints,
    kept: Bools,
    found: Floats,
    depth: int,
) -> tuple[int, int, int]:
    """Go on with the search for a while; return the depth, the work done and the finds.

    A row of ``fits`` is a node's coefficients, blocks of its inverse, and error. Its whole inverse
    is never formed: it is the root's less the outer products of the rows of ``drops``.
    """
    p = len(inverse)
    n_terms = len(parents)
    members = layout.members
    starts = layout.starts
    work = 0
    count = 0
    zeros = np.zeros(p)
    has_parents = False
    for term in range(n_terms):
        has_parents |= parents[term, 0] < n_terms
    while depth >= 0 and work < _BURST and count < len(found):
        mse = fits[depth, -1]
        n_free = nodes[depth, _FREE]
        locked = nodes[depth, _LOCKED]

        if nodes[depth, _LEFT] < 0:  # The node is new.
            orphan = -1
            for i in range(n_free):
                term = free[depth, i]
                j = members[starts[term]]
                costs[depth, i] = fits[depth, j] ** 2 / fits[depth, p + j]
                if has_parents and (is_gone[parents[term, 0]] or is_gone[parents[term, 1]]):
                    orphan = i
            for i in range(n_free if layout.wide.size else 0):
                if starts[free[depth, i] + 1] - starts[free[depth, i]] > 1:
                    fit = fits[depth]
                    cost, _ = inverse_form(layout, fit[p:], fit[:p], zeros, free[depth, i])
                    costs[depth, i] = cost
                    work += 200
            if orphan < 0 and mse < ceiling[nodes[depth, _SIZE]]:
                found[count, 0] = mse
                found[count, 1] = nodes[depth, _SIZE]
                for term in range(n_terms):
                    kept[count, term] = not is_gone[term]
                count += 1
            # Sort only as far as a child could matter. A product without its parent must go.
            left = 0
            while left < (n_free if orphan < 0 else 1) and mse < ceiling[locked]:
                top = left
                highest = costs[depth, left]
                for i in range(left + 1, n_free):
                    if costs[depth, i] > highest:
                        top = i
                        highest = costs[depth, i]
                top = top if orphan < 0 else orphan
                term = free[depth, top]
                free[depth, top] = free[depth, left]
                free[depth, left] = term
                costs[depth, top], costs[depth, left] = costs[depth, left], costs[depth, top]
                locked += starts[term + 1] - starts[term]
                needed[parents[term, 0]] += 1
                needed[parents[term, 1]] += 1
                left += 1
            nodes[depth, _LEFT] = left
            work += 40 + n_free * (2 + left)

        # Cheap drops come first, as they find good models early.
        child = nodes[depth, _LEFT]
        is_viable = False
        while child > 0 and not is_viable:
            child -= 1
            term = free[depth, child]
            locked -= starts[term + 1] - starts[term]
            needed[parents[term, 0]] -= 1
            needed[parents[term, 1]] -= 1
            is_viable = needed[term] == 0 and mse + costs[depth, child] < ceiling[locked]
        nodes[depth, _LEFT], nodes[depth, _LOCKED] = child, locked
        if not is_viable:
            depth -= 1
            if depth >= 0:
                is_gone[free[depth, nodes[depth, _LEFT]]] = False
            continue

        term = free[depth, child]
        below = depth + 1
        done = p - nodes[depth, _SIZE]
        for k in range(fits.shape[1]):
            fits[below, k] = fits[depth, k]
        for at in range(starts[term], starts[term + 1]):
            j = members[at]
            for k in range(p):
                drops[done, k] = inverse[j, k]
            for earlier in range(done):
                value = drops[earlier, j]
                for k in range(p):
                    drops[done, k] -= value * drops[earlier, k]
            scale = 1 / np.sqrt(drops[done, j])
            amount = fits[below, j] * scale
            for k in range(p):
                drops[done, k] *= scale
                fits[below, k] -= amount * drops[done, k]
            add_outer(layout, fits[below, p:], drops[done], -1.0)
            done += 1
            work += p * (8 + done) // 8
        fits[below, -1] = mse + costs[depth, child]
        is_gone[term] = True
        for i in range(child + 1, n_free):
            free[below, i - child - 1] = free[depth, i]
        nodes[below, _SIZE] = p - done
        nodes[below, _LOCKED] = locked
        nodes[below, _FREE] = n_free - child - 1
        nodes[below, _LEFT] = -1
        depth = below
    return depth, work, count
