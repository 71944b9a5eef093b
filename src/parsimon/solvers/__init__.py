"""Each solver turns a `Problem` into a `CoefPath`."""
