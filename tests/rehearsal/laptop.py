"""The researcher's laptop: an ordinary user with an empty home folder, who types commands."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from rehearsal.boards import PASSWORD
from rehearsal.network import USER_ID, Network

_PATIENCE_S = 4 * 3600

# ssh runs this in place of asking at the terminal.
_ANSWERS = f"""#!/bin/sh
case $1 in
  *"continue connecting"*) echo yes ;;
  *password*) echo {PASSWORD} ;;
  *) echo ;;
esac
"""


class Laptop:
    """Runs commands as if in one terminal, so that `cd` and an activated venv last."""

    def __init__(self, network: Network, folder: Path) -> None:
        self.home = network.home
        self._network = network
        self._shell_state = folder / "shell-state"
        self._shell_state.touch()
        self._transcript = folder / "transcript.txt"
        answers = folder / "answers"
        answers.write_text(_ANSWERS)
        answers.chmod(0o755)
        # The laptop has the system's programs and a Python, and nothing else of pqlab's environment.
        python_folder = folder / "python"
        python_folder.mkdir()
        (python_folder / "python3").symlink_to(Path(sys.executable).resolve())
        self._environment = {
            "HOME": str(self.home),
            "PATH": f"{python_folder}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "SSH_ASKPASS": str(answers),
            "SSH_ASKPASS_REQUIRE": "force",
        }

    def run(self, command: str) -> str:
        """Run a shell command on the boards' network, and return what it printed."""
        as_user = ["unshare", f"--map-user={USER_ID}", f"--map-group={USER_ID}"]
        return self._run([*self._network.enter(), *as_user], command, self._environment)

    def run_online(self, command: str, pip_cache: Path) -> str:
        """Run a shell command on this machine's own network, with its settings for pip."""
        environment = self._environment | {"PIP_CACHE_DIR": str(pip_cache)}
        for name, value in os.environ.items():
            if name.startswith("PIP_") or name.lower().endswith("_proxy"):
                environment[name] = value
        return self._run([], command, environment)

    def run_on_board(self, board: str, command: str) -> str:
        """Log in to `board`, and run a shell command there."""
        return self.run(shlex.join(["ssh", f"pi@{board}.local", command]))

    def _run(self, prefix: list[str], command: str, environment: dict[str, str]) -> str:
        state = shlex.quote(str(self._shell_state))
        save_state = f"{{ declare -p PATH; printf 'cd %q\\n' \"$PWD\"; }} >{state}"
        script = f". {state}\n{command}\n{save_state}"
        with self._transcript.open("a+") as transcript:
            print(f"$ {command}", file=transcript, flush=True)
            start = transcript.tell()
            result = subprocess.run(
                [*prefix, "bash", "-e", "-o", "pipefail", "-c", script],
                cwd=self.home,
                env=environment,
                input=b"\n",  # Enter accepts the default of a question.
                stdout=transcript,
                stderr=transcript,
                timeout=_PATIENCE_S,
            )
            transcript.seek(start)
            printed = transcript.read()
        assert result.returncode == 0, f"`{command}` failed:\n{printed}"
        return printed
