import pytest

from safe_plugins.cli import main


@pytest.fixture
def run(capsys):
    """Runs a command in this process, and gives its exit status, stdout and stderr."""

    def invoke(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        return stop.value.code, *capsys.readouterr()

    return invoke
