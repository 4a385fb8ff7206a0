"""Feedforward networks of tanh units with linear outputs, trained by backpropagation (eq. 20)."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize

from mmlvision.arrays import Floats
from mmlvision.sets.models.graph import Graph
from mmlvision.sets.models.learnable import Scale

SETTLED = 1e-9  # share of the outputs' variance: a step that gains less is the last
MEMORY = 20  # past steps from which L-BFGS estimates the curvature
BLOCK_ROWS = 2048  # points whose activations stay in the cache on their way back


class Network(Graph):
    """Graphs of networks. They work on standardised inputs and outputs, which is where `penalty` applies.

    Parameters
    ----------
    inputs : int
        How many of the first columns are inputs.
    hidden : sequence of int
        The units in each hidden layer.
    exponent : float
        The q of the error.
    penalty : float
        The weight of the squared weights, for each point. Biases are free.
    bounded : bool
        Whether each network has a bell over its inputs. Without one it has no density.
    steps : int
        The most L-BFGS steps in one fit.
    seed : int
        Of the first weights.
    """

    def __init__(
        self,
        inputs: int = 1,
        hidden: Sequence[int] = (8,),
        exponent: float = 2.0,
        penalty: float = 1e-5,
        bounded: bool = True,
        steps: int = 60,
        seed: int = 0,
    ) -> None:
        super().__init__(inputs, exponent, penalty, bounded)
        self.hidden, self.steps, self.seed = hidden, steps, seed

    first_groups = 9
    _links: list[tuple[int, int]]
    _spread: Floats
    _unit: float

    def prepared(self, scale: Scale) -> "Network":
        if np.ndim(self.hidden) != 1 or not all(isinstance(n, int | np.integer) and n > 0 for n in self.hidden):
            raise ValueError(f"hidden must list each layer's number of units, such as (32, 32); got {self.hidden!r}")
        ready, k = super().prepared(scale), self.inputs
        ready._links = list(itertools.pairwise([k, *self.hidden, ready.outputs]))
        ready._spread = np.where(scale.spread[:k] > 0, scale.spread[:k], 1.0)
        # One unit for all the outputs, so that they weigh in the error as they do in the data.
        ready._unit = float(np.sqrt(np.mean(scale.spread[k:] ** 2))) or 1.0
        return ready

    def size(self) -> int:
        return sum((before + 1) * after for before, after in self._links)

    def layers(self, shape: Floats) -> list[tuple[Floats, Floats]]:
        """Each layer's weights and biases, as views of the row."""
        layers, first = [], 0
        for before, after in self._links:
            block = shape[first : first + (before + 1) * after].reshape(before + 1, after)
            layers.append((block[:-1], block[-1]))
            first += block.size
        return layers

    def standard(self, inputs: Floats) -> Floats:
        return (inputs - self.scale.mean[: self.inputs]) / self._spread

    def predict(self, inputs: Floats, shape: Floats) -> Floats:
        return forward(self.standard(inputs), self.layers(shape))[-1] * self._unit + self.scale.mean[self.inputs :]

    def roughness(self, shape: Floats) -> float:
        return self._unit**self.exponent * sum(float(np.vdot(weights, weights)) for weights, _ in self.layers(shape))

    def fit_function(self, inputs: Floats, outputs: Floats, shares: Floats, start: Floats | None) -> Floats:
        inputs, outputs = self.standard(inputs), (outputs - self.scale.mean[self.inputs :]) / self._unit
        if start is None:
            start, rng = np.zeros(self.size()), np.random.default_rng(self.seed)
            for weights, biases in self.layers(start)[:-1]:
                weights[:], biases[:] = rng.normal(0, len(weights) ** -0.5, weights.shape), rng.normal(size=len(biases))
        limits = {"maxiter": self.steps, "ftol": SETTLED, "gtol": SETTLED, "maxcor": MEMORY}
        return minimize(self.backpropagate, start, (inputs, outputs, shares), "L-BFGS-B", True, options=limits).x

    def backpropagate(self, row: Floats, inputs: Floats, outputs: Floats, shares: Floats) -> tuple[float, Floats]:
        """Eq. 20 over the points' weight, and its gradient."""
        error, gradient, q = 0.0, np.zeros(len(row)), self.exponent
        layers, slopes = self.layers(row), self.layers(gradient)
        for first in range(0, len(inputs), BLOCK_ROWS):
            rows = slice(first, first + BLOCK_ROWS)
            *signals, answers = forward(inputs[rows], layers)
            residuals = answers - outputs[rows]
            blame = shares[rows, None] * (residuals if q == 2 else np.sign(residuals) * abs(residuals) ** (q - 1))
            error += float(np.vdot(blame, residuals))
            for depth in reversed(range(len(layers))):
                slopes[depth][0][:] += q * (signals[depth].T @ blame)
                slopes[depth][1][:] += q * (np.ones(len(blame)) @ blame)
                if depth:
                    steepness = np.subtract(1, np.square(signals[depth], out=signals[depth]), out=signals[depth])
                    blame = np.multiply(steepness, np.dot(blame, layers[depth][0].T), out=steepness)
        for (weights, _), (slope, _) in zip(layers, slopes, strict=True):
            error += self.penalty * float(np.vdot(weights, weights))
            slope += 2 * self.penalty * weights
        return error, gradient

    def describe(self, shape: Floats) -> dict[str, Any]:
        return {"layers": self.layers(shape)}


def forward(inputs: Floats, layers: list[tuple[Floats, Floats]]) -> list[Floats]:
    """The inputs, each hidden layer's activations, and the outputs."""
    signals = [inputs]
    for depth, (weights, biases) in enumerate(layers, 1):
        sums = np.dot(signals[-1], weights)
        sums += biases
        signals.append(np.tanh(sums, out=sums) if depth < len(layers) else sums)
    return signals
