"""Write files atomically, so that a reader never sees a partial one."""

import os
import shutil
from contextlib import suppress
from io import BufferedWriter, FileIO
from itertools import count
from pathlib import Path

from weightcrawl.exceptions import UserError

# Characters of the target's name that start a temporary file's name, which must fit in 255 bytes.
TEMP_PREFIX_LENGTH = 60
_BUFFER_BYTES = 1 << 18  # trades memory for fewer system calls

_temp_file_numbers = count()


class AtomicFile(BufferedWriter):
    """A temporary file in the directory of `target`, which `replace_target` renames to it."""

    def __init__(self, target: Path) -> None:
        self._target = target
        prefix = target.name[:TEMP_PREFIX_LENGTH]
        self.path = target.with_name(f".{prefix}.{next(_temp_file_numbers)}.{os.getpid()}.part")
        super().__init__(FileIO(self.path, "wb"), _BUFFER_BYTES)

    def replace_target(self) -> None:
        """Close the file and rename it to the target, keeping the target's permissions."""
        self.close()
        with suppress(FileNotFoundError):
            shutil.copymode(self._target, self.path)
        self.path.replace(self._target)

    def remove_temp_file(self) -> None:
        """Close and delete the temporary file. After `replace_target`, this does nothing."""
        with suppress(OSError):
            self.close()
        self.path.unlink(missing_ok=True)


def write_file(path: Path, *parts: bytes) -> None:
    """Replace `path` atomically by the concatenated `parts`, creating its directories."""
    if not path.parent.is_dir():
        path.parent.mkdir(parents=True, exist_ok=True)
    temp_file = AtomicFile(path)
    try:
        temp_file.writelines(parts)
        temp_file.replace_target()
    except OSError:
        temp_file.remove_temp_file()
        raise


def make_directory(path: str | Path, purpose: str) -> Path:
    """Create and return the directory `path`. Raise UserError if it is not writable.

    `purpose` says in the error message what was to be written.
    """
    directory = Path(path).expanduser()
    try:
        directory.mkdir(parents=True, exist_ok=True)
        AtomicFile(directory / "probe").remove_temp_file()
    except OSError as error:
        raise build_write_error(f"{purpose} in {directory}", error) from None
    return directory


def build_write_error(description: str | Path, error: OSError) -> UserError:
    """Return the UserError for an `error` in writing the file that `description` names."""
    return UserError(
        f"Cannot write {description}: {error.strerror or error}. "
        "Check the path and the disk's space, then run the same command again."
    )
