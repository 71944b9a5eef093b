"""Fits that take one decomposition: least squares, ridge and components."""
