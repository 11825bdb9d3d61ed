"""TRACX: French, Addyman & Mareschal (2011), a connectionist model of chunk recognition.

An autoencoder is trained to reproduce two inputs at a time. If its error is below the criterion,
the pair is a chunk, and the hidden representation of the pair is the left input at the next step.

The model defines no segmentation, so cutting wherever it forms no chunk is our interpretation. So
is the encoding of a unit outside the inventory, which is -1 at every node.
"""

import math
from typing import NamedTuple

import numpy as np
from pydantic import Field

from firstwords.agents.core.arrays import Flags, Floats
from firstwords.agents.core.errors import InputError
from firstwords.agents.core.jit import compile_inline
from firstwords.agents.core.rng import Rng, draw_uniform
from firstwords.agents.memory.learner_state import LearnerState
from firstwords.agents.memory.trace import BOUNDARY_EVIDENCE, Trace, record_event
from firstwords.agents.speech.utterance_batch import UtteranceBatch
from firstwords.agents.strategies.base import Strategy
from firstwords.agents.strategies.kernel import apply_to_each_utterance

# With more unit types than this, the outputs saturate and every item has the same error.
_MAX_UNIT_TYPES = 100
_PUBLISHED_LEARNING_RATE = 0.04
_MAX_UNIT_TYPES_AT_PUBLISHED_RATE = 40

_BIAS = -1.0
_DERIVATIVE_OFFSET = 0.1  # added to the derivative of tanh, so that a saturated node still learns
_MAX_ERROR = 2.0
_MIN_ERROR = 1e-12


class Tracx(Strategy):
    """The learner trains an autoencoder on pairs of adjacent units, and treats a pair that it
    reproduces with low error as a chunk.

    It accepts speech with at most 40 unit types, or 100 with a lower `learning_rate`.
    It also takes `mishearing`.

    Args:
        learning_rate: The learning rate of backpropagation.
        criterion: The error below which a pair is a chunk.
        reinforcement: The probability of training on a pair whose left input is a chunk.

    Example:
        >>> Tracx(learning_rate=0.02).has_familiarity
        True
    """

    source = "French et al. (2011)"
    reference = (
        "French, R. M., Addyman, C., & Mareschal, D. (2011). TRACX: A recognition-based "
        "connectionist framework for sequence segmentation and chunk extraction. Psychological "
        "Review, 118, 614–636."
    )

    learning_rate: float = Field(
        _PUBLISHED_LEARNING_RATE, ge=0, le=1, description="The learning rate of backpropagation."
    )
    criterion: float = Field(
        0.4,
        ge=0,
        le=2,
        description="A pair is a chunk if its maximum absolute output error is below this value.",
    )
    reinforcement: float = Field(
        0.25,
        ge=0,
        le=1,
        description="The probability of training on a pair whose left input is a chunk.",
    )

    @property
    def uses_rng(self) -> bool:
        return True

    @property
    def has_familiarity(self) -> bool:
        return True

    @property
    def unused_parameters(self) -> set[str]:
        return set() if self.criterion and self.learning_rate else {"reinforcement"}

    def create_state(
        self, unit_type_count: int, rng: Rng, extra_unit_count: int = 0
    ) -> LearnerState:
        if unit_type_count > _MAX_UNIT_TYPES:
            raise InputError(
                f"tracx takes at most {_MAX_UNIT_TYPES} unit types, since a larger network "
                f"does not learn; this speech has {unit_type_count:,}. Use an artificial "
                'language, or segment by phone (unit = "phone", learning_rate = 0.01).'
            )
        if (
            unit_type_count > _MAX_UNIT_TYPES_AT_PUBLISHED_RATE
            and self.learning_rate >= _PUBLISHED_LEARNING_RATE
        ):
            raise InputError(
                f"with learning_rate = {self.learning_rate:g}, tracx takes at most "
                f"{_MAX_UNIT_TYPES_AT_PUBLISHED_RATE} unit types, since a larger network does not "
                f"learn; this speech has {unit_type_count}. Set a rate below "
                f"{_PUBLISHED_LEARNING_RATE}, such as learning_rate = 0.01."
            )
        state = super().create_state(unit_type_count, rng, extra_unit_count)
        state.get_or_create("network", lambda: _create_network(unit_type_count, rng))
        return state

    def segment_batch(self, state: LearnerState, batch: UtteranceBatch, cuts: Flags) -> None:
        parameters = KernelParameters(
            float(self.learning_rate), float(self.criterion), float(self.reinforcement)
        )
        _segment_utterance(
            batch,
            cuts,
            parameters,
            state.get_stored_value("network"),
            state.rng,
            state.trace,
            state.is_learning,
        )
        state.trace.describe_scores(evidence="the network's error in reproducing the pair")
        state.trace.record_criterion(
            cuts, "the score is at least {value}", "the score is below {value}", self.criterion
        )

    def compute_item_familiarity(self, state: LearnerState, item: UtteranceBatch) -> float:
        """Return the reciprocal of the network's error on `item`.

        The authors always choose the item with the lower error, so this graded scale is ours.
        """
        return 1 / max(_compute_item_error(state.get_stored_value("network"), item), _MIN_ERROR)


class KernelParameters(NamedTuple):
    learning_rate: float
    error_threshold: float
    reinforcement_probability: float


class Layer(NamedTuple):
    weights: Floats  # shape (inputs + 1, nodes); the last row holds the bias weights
    activations: Floats  # shape (nodes,)
    deltas: Floats  # shape (nodes,): the backpropagated error terms


class Network(NamedTuple):
    inputs: Floats  # the left and right inputs, concatenated; also the training target
    hidden: Layer
    output: Layer


def _create_network(unit_type_count: int, rng: Rng) -> Network:
    """Create an autoencoder whose weights are uniform in [-0.5, 0.5). `rng` is not advanced."""
    generator = np.random.default_rng(rng.copy())

    def create_layer(input_size: int, size: int) -> Layer:
        weights = generator.uniform(-0.5, 0.5, (input_size + 1, size))
        return Layer(weights, np.zeros(size), np.zeros(size))

    pair_size = 2 * unit_type_count
    return Network(
        np.zeros(pair_size),
        create_layer(pair_size, unit_type_count),
        create_layer(unit_type_count, pair_size),
    )


@apply_to_each_utterance
def _segment_utterance(
    batch: UtteranceBatch,
    start: int,
    end: int,
    cuts: Flags,
    parameters: KernelParameters,
    network: Network,
    rng: Rng,
    trace: Trace,
    is_learning: bool,
) -> None:
    is_chunk = False
    for position in range(start + 1, end):
        _set_inputs(network, batch, position, is_chunk)
        error = _run_forward_pass(network)
        if is_learning and (
            not is_chunk or draw_uniform(rng) < parameters.reinforcement_probability
        ):
            _backpropagate_error(network, parameters.learning_rate)
            error = _run_forward_pass(network)
        record_event(trace, BOUNDARY_EVIDENCE, position - 1, position, error)
        is_chunk = error < parameters.error_threshold
        cuts[position - 1] = not is_chunk


@compile_inline
def _compute_item_error(network: Network, item: UtteranceBatch) -> float:
    """Return the final error when `item` is read as one growing chunk; _MAX_ERROR for one unit."""
    error = _MAX_ERROR
    for position in range(1, len(item.units)):
        _set_inputs(network, item, position, position > 1)
        error = _run_forward_pass(network)
    return error


@compile_inline
def _set_inputs(
    network: Network, batch: UtteranceBatch, position: int, follows_chunk: bool
) -> None:
    """Set the right input to unit `position`, and the left to the previous chunk or unit."""
    size = len(network.hidden.activations)
    for node in range(size):
        previous_unit_input = 1.0 if node == batch.units[position - 1] else -1.0
        network.inputs[node] = (
            network.hidden.activations[node] if follows_chunk else previous_unit_input
        )
        network.inputs[size + node] = 1.0 if node == batch.units[position] else -1.0


@compile_inline
def _run_forward_pass(network: Network) -> float:
    """Propagate the inputs through `network`, and return the maximum absolute output error."""
    _activate_layer(network.hidden, network.inputs)
    _activate_layer(network.output, network.hidden.activations)
    max_error = 0.0
    for node in range(len(network.inputs)):
        max_error = max(max_error, abs(network.inputs[node] - network.output.activations[node]))
    return max_error


@compile_inline
def _activate_layer(layer: Layer, inputs: Floats) -> None:
    for node in range(len(layer.activations)):
        layer.activations[node] = _BIAS * layer.weights[len(inputs), node]
    for source in range(len(inputs)):
        signal = inputs[source]
        for node in range(len(layer.activations)):
            layer.activations[node] += signal * layer.weights[source, node]
    for node in range(len(layer.activations)):
        layer.activations[node] = math.tanh(layer.activations[node])


@compile_inline
def _backpropagate_error(network: Network, learning_rate: float) -> None:
    """Take one gradient step on the squared error, one layer at a time.

    The error is propagated through the output weights after they are updated. Updating both layers
    simultaneously learns faster than the authors' networks did.
    """
    inputs, hidden, output = network
    for node in range(len(inputs)):
        output.deltas[node] = (inputs[node] - output.activations[node]) * _compute_derivative(
            output.activations[node]
        )
    _update_weights(output, hidden.activations, learning_rate)
    for source in range(len(hidden.activations)):
        error = 0.0
        for node in range(len(inputs)):
            error += output.weights[source, node] * output.deltas[node]
        hidden.deltas[source] = error * _compute_derivative(hidden.activations[source])
    _update_weights(hidden, inputs, learning_rate)


@compile_inline
def _compute_derivative(activation: float) -> float:
    return 1 - activation * activation + _DERIVATIVE_OFFSET


@compile_inline
def _update_weights(layer: Layer, inputs: Floats, learning_rate: float) -> None:
    for source in range(len(inputs) + 1):
        step = learning_rate * (inputs[source] if source < len(inputs) else _BIAS)
        for node in range(len(layer.activations)):
            layer.weights[source, node] += step * layer.deltas[node]
