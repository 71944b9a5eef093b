"""Whatever scikit-learn accepts as ``cv``, as train and test rows of one design."""

from collections.abc import Iterable, Iterator, Sized
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from parsimon.designs import Design, MemoryDesign
from parsimon.designs.streamed import StreamedDesign
from parsimon.runtime import inputs
from parsimon.runtime.arrays import Bools, Ints
from parsimon.runtime.chunks import is_lazy, not_in_memory, refuse_masked

PERIOD = 1_000_003
"""After so many rows the shuffle repeats, so that data in chunks need not hold a longer one."""


class Folds:
    """Splits of the rows of positive weight.

    Train rows that are simply all the others are not stored, so n folds take memory of order n.
    """

    def __init__(self, rows: Ints, splits: list[tuple[Ints | None, Ints]]) -> None:
        self._rows, self._splits = rows, splits
        tests = [test for train, test in splits if train is None]
        covers = len(tests) == len(splits) and sum(test.size for test in tests) == rows.size
        is_partition = covers and np.bincount(np.concatenate(tests)).max() == 1
        self.parts = tests if is_partition else None

    def __len__(self) -> int:
        return len(self._splits)

    def __getitem__(self, k: int) -> tuple[Ints, Ints]:
        train, test = self._splits[k]
        if train is None:
            train = np.delete(self._rows, self._rows.searchsorted(test))
        return train, test

    @classmethod
    def make(cls, design: Design, cv: Any, random_state: Any) -> Self:
        if isinstance(design, StreamedDesign):
            return cls._dealt(design, cv, random_state)
        design = design.in_memory()
        if isinstance(cv, Integral):
            return cls._shuffled(design, int(cv), random_state)
        if hasattr(cv, "split") and not isinstance(cv, str):
            cv = cv.split(design.X, design.y, design.row_groups)
        elif isinstance(cv, str) or not isinstance(cv, Iterable):
            raise ValueError(
                "cv must be a number of folds, each row's fold, a splitter or (train, test) "
                f"pairs, not {cv!r}."
            )
        elif is_lazy(cv):
            raise ValueError("Each row's fold must be in memory; give cv.compute(), or groups.")
        elif isinstance(cv, Sized) and len(cv) and not _is_pair(next(iter(cv))):
            cv = _by_fold(cv, design.y.size)
        return cls._given(design, cv)

    @classmethod
    def _dealt(cls, design: StreamedDesign, cv: Any, random_state: Any) -> Self:
        """Deal the design into the folds that it would have in memory. These only count them."""
        if design.counts is None:
            is_plain = isinstance(cv, Integral) and design.row_groups is None
            skeleton = design.skeleton(PERIOD if is_plain and design.n_rows > PERIOD else None)
            if (parts := cls.make(skeleton, cv, random_state).parts) is None:
                raise not_in_memory("A cv whose folds do not test each row once")
            fold = np.empty(skeleton.y.size, np.min_scalar_type(len(parts)))
            for k, part in enumerate(parts):
                fold[part] = k
            design.deal(fold[skeleton.rows])
        return cls(
            np.empty(0, np.int64),
            [(np.empty(0, np.int64),) * 2] * np.count_nonzero(design.block_counts),
        )

    @classmethod
    def _shuffled(cls, design: MemoryDesign, n_folds: int, random_state: Any) -> Self:
        """The folds of a shuffled ``KFold`` or ``GroupKFold``, no more than there are clusters.

        With classes they are stratified, and no more than the rarer class can reach.
        """
        if n_folds < 2:
            raise ValueError(f"cv must be at least 2 folds, not {n_folds}.")
        rows, cluster, codes = design.rows, design.clusters, design.row_groups
        n_clusters = int(cluster.max()) + 1
        if n_clusters < 2:
            raise ValueError("Cross-validation cannot split 1 group; groups needs two labels.")
        n_folds = min(n_folds, n_clusters)
        fold = np.empty(n_clusters, np.min_scalar_type(n_folds))
        count = min(n_clusters, PERIOD) if codes is None and n_folds < PERIOD else n_clusters
        order = check_random_state(random_state).permutation(count)
        if not design.family.is_classification or count < n_clusters:
            sizes = count // n_folds + (np.arange(n_folds) < count % n_folds)
            fold[order] = np.arange(n_folds).repeat(sizes)
            fold = np.resize(fold[:count], n_clusters)
        else:
            share = np.bincount(cluster, design.y[rows]) / np.bincount(cluster)
            n_folds = min(n_folds, int((share > 0).sum()), int((share < 1).sum()))
            if n_folds < 2:
                raise ValueError(
                    f"One class has only 1 {'sample' if codes is None else 'group'}, so no fold "
                    'could both learn and test it; give alpha, or use criterion="bic".'
                )
            fold[order[share[order].argsort(kind="stable")]] = np.arange(n_clusters) % n_folds
        fold = fold[cluster]
        tests = np.split(rows[fold.argsort(kind="stable")], np.bincount(fold).cumsum()[:-1])
        return cls(rows, [(None, test) for test in tests])

    @classmethod
    def _given(cls, design: MemoryDesign, pairs: Iterable[Any]) -> Self:
        n, codes = design.y.size, design.row_groups
        present = np.zeros(n, bool)
        present[design.rows] = True
        splits: list[tuple[Ints | None, Ints]] = []
        for k, pair in enumerate(pairs):
            if isinstance(pair, Sized) and len(pair) != 2:
                raise ValueError(f"Split {k} of cv must be a pair of train and test rows.")
            train, test = (_row_numbers(side, n) for side in pair)
            if design.rows.size < n:
                train, test = train[present[train]], test[present[test]]
            if test.size == 0:
                continue
            if train.size == 0:
                raise ValueError(f"Split {k} of cv has no training row with a positive weight.")
            if codes is not None and np.isin(codes[test], codes[train]).any():
                raise ValueError(
                    f"Split {k} of cv has rows of one group on both sides; "
                    "with groups, give a number of folds or a group splitter."
                )
            named = np.zeros(n, bool)
            named[train] = named[test] = True
            is_rest = train.size + test.size == design.rows.size == np.count_nonzero(named)
            splits.append((None, np.sort(test)) if is_rest else (train, test))
        if not splits:
            raise ValueError("cv gave no split with rows to test; a generator works only once.")
        return cls(design.rows, splits)


def _is_pair(entry: Any) -> bool:
    return np.iterable(entry) and not isinstance(entry, str)


def _by_fold(folds: Any, n: int) -> Iterator[tuple[Bools, Bools]]:
    """Splits from a label for each row. As in ``PredefinedSplit``, rows of -1 are never tested."""
    refuse_masked(folds, "cv")
    labels = np.asarray(folds)
    if labels.shape != (n,):
        raise ValueError(f"cv has {len(labels)} labels of folds, but X has {n} rows.")
    distinct = inputs.labels(labels, "cv")
    if distinct.size < 2:
        raise ValueError("cv puts every row in the same fold, and at least two are needed.")
    return ((labels != fold, labels == fold) for fold in distinct if fold != -1)


def _row_numbers(side: Any, n: int) -> Ints:
    rows = np.asarray(side)
    if rows.dtype == bool and rows.shape == (n,):
        return rows.nonzero()[0]
    if rows.size and (
        rows.ndim != 1 or rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= n
    ):
        raise ValueError(f"Each split of cv must hold row numbers from 0 to {n - 1}.")
    return rows.astype(np.int64, copy=False)
