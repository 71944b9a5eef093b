"""Paths that count steps: least angle regression and boosting."""
