"""`python -m evidence.mutation PACKAGE RESULTS.json`, in a folder that may be written to."""

import json
import sys
from pathlib import Path

from evidence.mutation.mutants import make_mutants
from evidence.mutation.runner import MutantRunner


def main(package: str, results: str) -> None:
    sources = {str(path): path.read_text() for path in sorted(Path(package).rglob("*.py"))}
    mutants = [mutant for file, source in sources.items() for mutant in make_mutants(file, source)]
    runner = MutantRunner(package)
    runner.run(mutants)
    rows = [
        {
            "file": mutant.file,
            "line": mutant.lines.start,
            "operator": mutant.operator,
            "change": mutant.change(sources[mutant.file]),
            "status": runner.statuses[mutant].name,
        }
        for mutant in mutants
    ]
    Path(results).write_text(json.dumps(rows, indent=1))


if __name__ == "__main__":
    main(*sys.argv[1:])
