"""The steps that native/scaffold/plugin.cmake runs."""

from __future__ import annotations

import argparse
import json
import os
import sys
from pathlib import Path

from checkers import SpecError
from safe_plugins._runtime.project import VERSION, digest
from safe_plugins.scaffold._call import call_sources
from safe_plugins.scaffold._host_source import for_host
from safe_plugins.scaffold._refusals import generated_specs
from safe_plugins.scaffold._rules import core_sources


def _generate(given: argparse.Namespace) -> None:
    spec_digest, specs = digest(given.spec), generated_specs(given.spec)
    sources, plugin_bytes = core_sources(specs, given.interface.read_text())
    for name, text in (sources | call_sources(specs)).items():
        path = given.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists() or path.read_text() != text:  # or all that includes it is rebuilt
            path.write_text(text)

    def relative(path: Path) -> str:
        return os.path.relpath(path.parent.resolve() / path.name, given.folder.parent.resolve())

    manifest = {
        "version": VERSION,
        "spec": relative(given.spec),
        "spec_sha256": spec_digest,
        "reference": relative(given.reference),
        "cpu_library": relative(given.cpu_library),
        "cuda_library": given.cuda_library and relative(given.cuda_library),
        "adapters": list(map(relative, given.adapter)),
        "runners": list(map(relative, given.runner)),
        "plugin_bytes": plugin_bytes,
    }
    (given.folder / "manifest.json").write_text(json.dumps(manifest, indent=2) + "\n")


def _namespaces(given: argparse.Namespace) -> None:
    """As CMake's arguments."""
    print(*(f'"{namespace}"' for namespace in generated_specs(given.spec)[0].namespaces))


def _for_host(given: argparse.Namespace) -> None:
    given.output.write_text(for_host(given.source.read_text("latin-1")), "latin-1")


def main() -> None:
    parser = argparse.ArgumentParser(fromfile_prefix_chars="@")
    steps = parser.add_subparsers(required=True)
    generate, rewrite = steps.add_parser("generate"), steps.add_parser("for-host")
    for name in "spec", "folder", "--interface", "--reference", "--cpu-library", "--cuda-library":
        generate.add_argument(name, type=Path)
    for name in "--adapter", "--runner":
        generate.add_argument(name, type=Path, action="append", default=[])
    generate.set_defaults(run=_generate)
    for name in "source", "output":
        rewrite.add_argument(name, type=Path)
    rewrite.set_defaults(run=_for_host)
    namespaces = steps.add_parser("namespaces")
    namespaces.add_argument("spec", type=Path)
    namespaces.set_defaults(run=_namespaces)
    given = parser.parse_args()
    try:
        given.run(given)
    except SpecError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
