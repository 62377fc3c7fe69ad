"""Check that this commit can be released, and build it into dist/. It publishes nothing."""

import shutil
import subprocess
import sys
from pathlib import Path

from identity import __version__

REPOSITORY = Path(__file__).parents[1]


def obstacle(repository: Path, version: str) -> str | None:
    def git(*args: str) -> str:
        return subprocess.check_output(["git", *args], cwd=repository, text=True)

    if changes := git("status", "--porcelain"):
        return f"the tree is not clean; commit or remove these first:\n{changes}"
    if f"v{version}" not in git("tag", "--points-at", "HEAD").split():
        return f"the version is {version}, but HEAD has no tag v{version}; run `git tag v{version}`"
    return None


def main() -> None:
    if problem := obstacle(REPOSITORY, __version__):
        sys.exit(f"release: {problem}")
    if subprocess.run(["make", "test", "lint", "test-install"], cwd=REPOSITORY).returncode:
        sys.exit("release: a check failed")
    shutil.rmtree(REPOSITORY / "dist", ignore_errors=True)
    subprocess.run([sys.executable, "-m", "uv", "build", "--quiet"], cwd=REPOSITORY, check=True)
    print(f"release: v{__version__} is ready in dist/")


if __name__ == "__main__":
    main()
