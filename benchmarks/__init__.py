"""Speed and memory of parsimon beside its peers. Run with ``make bench``."""
