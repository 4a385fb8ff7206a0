import pytest
from click.testing import CliRunner

from mmlvision.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs the command in an empty folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
