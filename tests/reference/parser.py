"""PARSER (Perruchet & Vinter 1998) in plain Python. A unit is a letter.

It updates every chunk at every step, where the compiled strategy applies losses lazily.
"""

from firstwords.agents.core.rng import draw_uniform

TOLERANCE = 1e-9


def run_parser(texts, rng, decay, interference):
    """Return the segmentation of each of `texts`, and the final weight of each chunk."""
    weights, segmentations = {}, []
    for text in texts:
        words = []
        while text:
            components = []
            for _ in range(1 + int(draw_uniform(rng) * 3)):
                matches = [
                    chunk
                    for chunk, weight in weights.items()
                    if weight > 1 - TOLERANCE and text.startswith(chunk)
                ]
                if text:
                    components.append(max([text[0], *matches], key=len))
                    text = text[len(components[-1]) :]
            percept = "".join(components)
            gains = [(percept, 0.5 if percept in weights else 1)]
            gains += [(chunk, 0.5) for chunk in components if chunk != percept]
            for chunk in weights:
                was_read = chunk in (percept, *components)
                shared_count = 0 if was_read else sum(map(percept.count, chunk))
                weights[chunk] -= decay + interference * shared_count
            weights = {chunk: weight for chunk, weight in weights.items() if weight > TOLERANCE}
            for chunk, gain in gains:
                weights[chunk] = weights.get(chunk, 0) + gain
            words += components
        segmentations.append(" ".join(words))
    return segmentations, weights
