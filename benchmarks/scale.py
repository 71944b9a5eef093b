"""Data in Dask: time, peak memory, passes over the data, and what comes to the client."""

import os
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import dask.array as da
import numpy as np
import psutil
from distributed import Client, LocalCluster, wait

import parsimon as ps
from benchmarks.beside import seconds
from benchmarks.speed import PEERS, SCRIPTS

WORKER_BYTES = 600_000_000


def tall(n, p=100, family="gaussian"):
    """Made as it is read, so that it takes no disk."""
    rng = da.random.default_rng(0)
    X = rng.random((n, p), chunks=(3_200_000 // p, p))
    y = X[:, :5].sum(axis=1) + rng.standard_normal(n, chunks=X.chunks[:1])
    return X, y if family == "gaussian" else y > 2.5


@contextmanager
def peaks(cluster):
    """Yield the most resident memory, in MB, of the client and of the workers together."""
    groups = [[psutil.Process()], [psutil.Process(nanny.pid) for nanny in cluster.workers.values()]]
    found, is_over = np.zeros(2), threading.Event()

    def watch():
        while not is_over.wait(0.05):
            now = [sum(process.memory_info().rss for process in group) / 1e6 for group in groups]
            np.maximum(found, now, out=found)

    (thread := threading.Thread(target=watch)).start()
    yield found
    is_over.set()
    thread.join()


def memory(cluster):
    print("| Rows x 100 | X, GB | Over the workers' limit | Seconds | Client, MB | Workers, MB |")
    print("|--:" * 6 + "|")
    for n in (1_500_000, 6_000_000, 15_000_000):
        (X, y), start = tall(n), time.perf_counter()
        with peaks(cluster) as peak:
            assert ps.Lasso().fit(X, y).coef_[:5].min() > 0.9
        cells = f"{X.nbytes / 1e9:.1f} | {X.nbytes / 2 / WORKER_BYTES:.0f}x"
        cells += f" | {time.perf_counter() - start:.1f}"
        print(f"| {n:,} | {cells} | {peak[0]:.0f} | {peak[1]:.0f} |")


def traffic():
    """Counted in this process, so that nothing but results adds to the bytes."""
    import cloudpickle
    from dask import config, threaded

    rng = da.random.default_rng(0)
    wide = rng.random((200, 200_000), chunks=(200, 20_000)).persist()
    y = (wide[:, :5].sum(axis=1) + 0.3 * rng.standard_normal(200)).compute()
    jobs = {
        "Lasso with CV, 200,000 x 100": (ps.Lasso().fit, *tall(200_000)),
        "Logistic path, 200,000 x 100": (
            lambda X, y: ps.lasso_path(X, y, family="binomial"),
            *tall(200_000, family="binomial"),
        ),
        "Logistic with CV, 50,000 x 20": (ps.LogisticLasso().fit, *tall(50_000, 20, "binomial")),
        "Lasso path, 200 x 200,000": (ps.lasso_path, wide, y),
        "Lasso with CV, 200 x 200,000": (ps.Lasso().fit, wide, y),
    }
    print("\n| Job | X, MB | Passes | To the client, MB | Seconds |\n|---" + "|--:" * 4 + "|")
    for title, (job, X, y) in jobs.items():
        reads, sent = [], []

        def get(graph, keys, sent=sent, **options):
            sent.append(len(cloudpickle.dumps(results := threaded.get(graph, keys, **options))))
            return results

        y = y.persist() if isinstance(y, da.Array) else y
        counted = X.persist().map_blocks(lambda x, reads=reads: reads.append(1) or x, meta=X._meta)
        start = time.perf_counter()
        with config.set(scheduler=get):
            job(counted, y)
        cells = f"{X.nbytes / 1e6:.0f} | {len(reads) / X.npartitions:.0f} | {sum(sent) / 1e6:.1f}"
        print(f"| {title} | {cells} | {time.perf_counter() - start:.1f} |", flush=True)


def beside_dask(where, n, p):
    X, y = (array.persist() for array in tall(n, p))
    if where != "threads":
        wait([X, y])
    ours, gram = seconds(lambda: ps.Lasso().fit(X, y)), seconds(lambda: (X.T @ X).compute())
    print(
        f"| CV, {n:,} x {p}, {where} | {ours:.2f} | `X.T @ X` | {gram:.2f} | {gram / ours:.2f}x |"
    )


def beside_dask_glm():
    X, y = (array.persist() for array in tall(500_000, 50))
    ours = seconds(lambda: ps.Lasso(0.01).fit(X, y))
    with tempfile.TemporaryDirectory() as folder:
        np.savez(
            file := Path(folder, "data.npz"),
            X=X.compute(),
            y=y.compute(),
            rows=X.chunksize[0],
            alpha=0.01,
        )
        command = [PEERS / "python/bin/python", SCRIPTS / "time_dask_glm.py", file]
        other = float(subprocess.run(command, capture_output=True, check=True).stdout.split()[-1])
    cells = f"{ours:.2f} | dask-glm | {other:.2f} | {other / ours:.0f}x"
    print(f"| One fit, 500,000 x 50, threads | {cells} |")


if __name__ == "__main__":
    options = {
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "silence_logs": 40,
    }
    with (
        LocalCluster(n_workers=2, memory_limit=WORKER_BYTES, **options) as cluster,
        Client(cluster),
    ):
        ps.Lasso().fit(*tall(100_000))
        memory(cluster)
    traffic()
    print("\n| Job | Seconds | Beside | Its seconds | Speed-up |\n|---|--:|---|--:|--:|")
    for shape in [(2_000_000, 100), (5_000_000, 20), (400_000, 500)]:
        beside_dask("threads", *shape)
    with LocalCluster(n_workers=os.cpu_count(), **options) as cluster, Client(cluster):
        beside_dask("processes", 2_000_000, 100)
    beside_dask_glm()
