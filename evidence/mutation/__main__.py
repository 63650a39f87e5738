"""`python -m evidence.mutation PACKAGE RESULTS.json`, in a folder that may be written to."""

import json
import os
import sys
from pathlib import Path

from evidence.mutation.mutants import mutants_of
from evidence.mutation.trials import Trials


def main(package: str, results: str) -> None:
    sources = {str(path): path.read_text() for path in sorted(Path(package).rglob("*.py"))}
    mutants = [mutant for file, source in sources.items() for mutant in mutants_of(file, source)]
    trials = Trials(package, os.cpu_count() or 1)
    trials.judge(mutants)
    rows = [
        {
            "file": mutant.file,
            "line": mutant.lines.start,
            "operator": mutant.operator,
            "change": mutant.change(sources[mutant.file]),
            "verdict": trials.verdicts[mutant].name,
        }
        for mutant in mutants
    ]
    Path(results).write_text(json.dumps(rows, indent=1))


if __name__ == "__main__":
    main(*sys.argv[1:])
