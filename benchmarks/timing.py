"""Times calls in turns, so that noise from the machine affects all of them alike."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from typing import TypeAlias

Call: TypeAlias = Callable[[], object]

_TURN_SECONDS = 0.025
_SLOW_CALL_SECONDS = 0.1
_ROUNDS_PER_SLOW_TURN = 4


def best_times(calls: Sequence[Call], rounds: int) -> list[float]:
    """The least time of each call, in seconds. Slow calls, which vary less, take fewer turns."""
    best = [math.inf] * len(calls)
    for round_number in range(rounds):
        for index, call in enumerate(calls):
            if best[index] < _SLOW_CALL_SECONDS or round_number % _ROUNDS_PER_SLOW_TURN == 0:
                _wait_until_idle()
                best[index] = min(best[index], _time_turn(call))
    return best


def _time_turn(call: Call) -> float:
    """Calls repeat, so that each library is timed with warm caches and with its threads awake."""
    times: list[float] = []
    total = 0.0
    while total < (_TURN_SECONDS if len(times) >= 3 else _SLOW_CALL_SECONDS):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
        total += times[-1]
    return min(times)


def _wait_until_idle(interval: float = 0.005, attempts: int = 100) -> None:
    """Thread pools spin for a while after a call, on the cores that the next library needs."""
    for _ in range(attempts):
        before = time.process_time()
        time.sleep(interval)
        if time.process_time() - before < interval / 10:
            return
