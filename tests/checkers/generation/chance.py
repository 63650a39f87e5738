"""Follows every way that a few random choices can fall, so that no test depends on a seed."""

from collections import Counter
from fractions import Fraction

from checkers.generation.arguments import Arguments
from checkers.generation.sampling import Sampler


class _Script:
    """Stands in for `Random`. It makes the given choices, and then the first of each."""

    def __init__(self, choices):
        self.choices, self.counts = choices, []

    def randrange(self, count):
        assert count > 0
        self.counts.append(count)
        if len(self.choices) < len(self.counts):
            self.choices.append(0)
        return self.choices[len(self.counts) - 1]

    def sample(self, options, count):
        left = list(options)
        return [left.pop(self.randrange(len(left))) for _ in range(count)]


def chances(spec, draw):
    """The probability of each result of `draw(sampler)`."""
    parts, found, choices = Arguments(spec), Counter(), []
    while True:
        script, chance = _Script(choices), Fraction(1)
        result = draw(Sampler(parts, script))
        for count in script.counts:
            chance /= count
        found[result] += chance
        while choices and choices[-1] + 1 == script.counts[len(choices) - 1]:
            choices.pop()
        if not choices:
            return found
        choices[-1] += 1


def outcomes(spec, draw):
    return set(chances(spec, draw))


def plainest(spec):
    """A sampler whose every choice is the first, which is where Hypothesis shrinks to."""
    return Sampler(Arguments(spec), _Script([]))
