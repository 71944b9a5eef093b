"""The scikit-learn classes and the path functions: parameters and their checks."""
