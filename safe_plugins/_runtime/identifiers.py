"""The names that a spec's tensors and attributes have in a user's kernels and reference."""

from __future__ import annotations

import keyword
import re
from collections.abc import Sequence

from checkers import Spec

# C++'s keywords, the macros of its library and of CUDA, and the other names in a Call.
_RESERVED = re.compile(
    r"""alignas|alignof|and_eq|asm|auto|bitand|bitor|bool|case|catch|char|compl|concept|const
    |const(eval|expr|init)|\w+_cast|co_(await|return|yield)|decltype|default|delete|do|double|enum
    |explicit|export|extern|false|float|friend|goto|inline|int|long|mutable|namespace|new|noexcept
    |not_eq|nullptr|operator|or_eq|private|protected|public|register|requires|short|signed|sizeof
    |static|static_assert|struct|switch|template|this|thread_local|throw|true|typedef|typeid
    |typename|union|unsigned|using|virtual|void|volatile|xor|xor_eq|\w+_t
    |errno|linux|unix|std(in|out|err)|math_errhandling|threadIdx|block(Idx|Dim)|gridDim
    |NULL|EOF|NAN|INFINITY|BUFSIZ|(SP|M|FP|FE|FLT|DBL|HUGE|CUDA|U?INT\d*)_\w+
    |Call(V\w*)?|Resources|Tensor|AnyTensor|List|Text|Encoded|B?Float16|np
    |workspace|stream|threads|report_faults|parallel_for""",
    re.VERBOSE,
)


class Identifiers:
    """A name that is not an identifier of both C++ and Python, or is taken, is adjusted."""

    def __init__(self, spec: Spec) -> None:
        self._taken: set[str] = set()
        self.inputs = [self.take(of.name) for of in spec.inputs]
        self.attributes = [self.take(of.name) for of in spec.attributes]
        self.outputs = [self.take(of.name) for of in spec.outputs]

    def take(self, name: str) -> str:
        word = _word(name)
        word = word if word[:1].isalpha() else f"n{word}"
        if keyword.iskeyword(word) or _RESERVED.fullmatch(word):
            word += "_"
        numbered = (f"{word}{number or ''}" for number in (0, *range(2, len(self._taken) + 2)))
        self._taken.add(word := next(one for one in numbered if one not in self._taken))
        return word


def version_suffixes(specs: Sequence[Spec]) -> list[str]:
    """What tells the versions of one file apart in a name: nothing, if there is only one."""
    words = [_word(spec.version) for spec in specs]
    if len(set(words)) < len(words):
        words = [f"{word}_{index}" for index, word in enumerate(words)]
    return [f"V{word}" if len(words) > 1 else "" for word in words]


def _word(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")
