"""Penalties on one coefficient's size t, at the strength a: their values, slopes and proxes."""

from typing import NamedTuple

import numpy as np

from parsimon.runtime.arrays import Floats
from parsimon.runtime.jit import inlined, kernel

LASSO, SCAD, MCP, BRIDGE = range(4)


class Shape(NamedTuple):
    kind: int = LASSO
    parameter: float = 0.0  # gamma, or the bridge's q

    def entry(self, penalty_factor: Floats, curvature: Floats) -> tuple[Floats, float]:
        """A zero moves once its correlation passes ``threshold * alpha**power``; both of those."""
        kind, parameter = self
        if kind == BRIDGE:
            power = 1 / (2 - parameter)
            scale = (2 - parameter) * (2 - 2 * parameter) ** (power - 1)
            return scale * penalty_factor**power * np.where(curvature, curvature, 1) ** (
                1 - power
            ), power
        # On a short column the far, flat part of the penalty beats zero sooner.
        flat = (parameter + (kind == SCAD)) * np.where(curvature, curvature, 1)
        return penalty_factor * np.sqrt(np.minimum(flat, 1)), 1.0


@inlined
def soft_threshold(z: float, threshold: float) -> float:
    """The lasso's `prox`, with a sign, for plain numbers or for lanes."""
    return z - min(max(z, -threshold), threshold)


@inlined
def value(shape: Shape, a: float, t: float) -> float:
    kind, parameter = shape
    if kind == BRIDGE:
        return a * t**parameter
    if kind == LASSO:
        return a * t
    t, start = min(t, parameter * a), a if kind == SCAD else 0.0
    return a * t - max(t - start, 0.0) ** 2 / (2 * (parameter - (kind == SCAD)))


@inlined
def slope(shape: Shape, a: float, t: float) -> float:
    kind, parameter = shape
    if kind == BRIDGE:
        return a * parameter * max(t, 1e-300) ** (parameter - 1)
    if kind == LASSO:
        return a
    return min(a, max(parameter * a - t, 0.0) / (parameter - (kind == SCAD)))


@inlined
def rise(shape: Shape, a: float, t: float, step: float) -> float:
    """``value(t + step) - value(t)``, accurate for tiny steps too."""
    if abs(step) < 1e-6 * t:
        return slope(shape, a, t + step / 2) * step
    return value(shape, a, abs(t + step)) - value(shape, a, t)


@kernel
def prox(shape: Shape, a: float, z: float, curvature: float, is_zero: bool) -> float:
    """The t that minimizes ``curvature * (t - z)**2 / 2 + value(t)``, for z of at least zero.

    Where zero ties with a distant minimum, the coefficient stays as it ``is_zero`` or not.
    """
    kind, parameter = shape
    near, far, tie = max(z - a / curvature, 0.0), z, 1 + (1e-12 if is_zero else -1e-12)
    if kind == LASSO or a == 0:
        return near
    if kind == BRIDGE:
        weight = a / curvature
        least = (2 * weight * (1 - parameter)) ** (1 / (2 - parameter))
        if z <= tie * least * (2 - parameter) / (2 - 2 * parameter):
            return 0.0
        for _ in range(50):  # From z, Newton's method falls to the larger root.
            gradient = weight * parameter * far ** (parameter - 1)
            step = (far + gradient - z) / (1 - gradient * (1 - parameter) / far)
            far -= step
            if step < 1e-9 * far:
                break
        return far
    start, concavity = (a, 1 / (parameter - 1)) if kind == SCAD else (0.0, 1 / parameter)
    if curvature > concavity:
        if z * curvature <= a * (1 + 1e-12):
            return 0.0
        if near <= start or z >= parameter * a:
            return near if near <= start else z
        return (curvature * z - concavity * parameter * a) / (curvature - concavity)
    near, far = min(near, start), max(z, parameter * a)
    cost = curvature * (near - z) ** 2 / 2 + value(shape, a, near)
    return far if tie * (curvature * (far - z) ** 2 / 2 + value(shape, a, far)) < cost else near


@kernel
def slopes(shape: Shape, strengths: Floats, coef: Floats) -> Floats:
    out = np.empty(coef.size)
    for j in range(coef.size):
        out[j] = slope(shape, strengths[j], abs(coef[j]))
    return out
