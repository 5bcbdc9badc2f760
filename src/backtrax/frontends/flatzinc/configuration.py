"""The solver configuration file through which MiniZinc finds this installation."""

import json
import os
import shutil
import sysconfig
from hashlib import sha256
from importlib import metadata
from pathlib import Path

from platformdirs import user_state_path

from backtrax.util.files import write_atomically

LIBRARY_DIRECTORY = Path(__file__).with_name("library")


def write_solver_configuration() -> Path:
    """Return a directory for `MZN_SOLVER_PATH`. Its file has absolute paths, so `PATH` does not matter."""
    executable = _find_executable()
    configuration = {
        "id": "org.backtrax.backtrax",
        "name": "backtrax",
        "description": "Backtracking search with clause learning",
        "version": metadata.version("backtrax"),
        "executable": str(executable),
        "mznlib": str(LIBRARY_DIRECTORY),
        "tags": ["cp", "lcg", "int"],
        "stdFlags": ["-a", "-f", "-i", "-n", "-p", "-r", "-s", "-t"],
        "needsSolns2Out": True,
    }
    installation_id = sha256(bytes(executable)).hexdigest()[:12]
    directory = user_state_path("backtrax", appauthor=False).absolute() / "minizinc" / installation_id
    directory.mkdir(parents=True, exist_ok=True)
    write_atomically(directory / "backtrax.msc", json.dumps(configuration, indent=2, ensure_ascii=False))
    return directory


def _find_executable() -> Path:
    """MiniZinc resolves symbolic links, so `python -m` would run outside of a virtual environment."""
    directories = [sysconfig.get_path("scripts"), *os.get_exec_path()]
    if (path := shutil.which("fzn-backtrax", path=os.pathsep.join(directories))) is None:
        raise ValueError(f"the command fzn-backtrax is neither in {directories[0]} nor on PATH")
    return Path(path).absolute()
