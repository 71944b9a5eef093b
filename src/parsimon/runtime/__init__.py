"""What every layer shares: array types, compiling, threads and progress."""
