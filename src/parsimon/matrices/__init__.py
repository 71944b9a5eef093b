"""How X is held: dense, sparse, as moments, in groups or on Dask workers."""
