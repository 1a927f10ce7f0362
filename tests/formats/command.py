import subprocess
import sys


def joinwatch(*arguments):
    """Runs the command in its own process, for its real exit status."""
    program = [sys.executable, "-c", "from joinwatch.cli.main import main; main()"]
    return subprocess.run([*program, *map(str, arguments)], capture_output=True, text=True)
