"""Save documents under readable file names that are unique for each URL."""

import errno
import mimetypes
import re
import stat
from collections.abc import Callable
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from urllib.parse import unquote

from weightcrawl.extract import media
from weightcrawl.urls.canonical import get_origin
from weightcrawl.utils.atomic_file import build_write_error, make_directory, write_file

_MIME_TYPES = mimetypes.MimeTypes()  # Python's built-in table, the same on every system
_UNSAFE_CHARACTER = re.compile(r"[^\w.,=@+-]")
_RESERVED_NAME = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)|\.|$", re.IGNORECASE)
_PLAIN_URL = re.compile(r"https?://[a-z0-9_.-]+(?::\d+)?(?:/[a-z0-9_.,=@+-]+)+")
_FILE_SUFFIX = re.compile(r"\.[a-z]\w*$|\.$", re.IGNORECASE)
# These two bound the length of a path, which file systems limit.
_MAX_NAME_BYTES = 80
_MAX_DIRECTORY_DEPTH = 8
_HASH_BYTES = 8  # 16 hexadecimal digits in a file name
# By a substring of the media type, for those that `_MIME_TYPES` lacks
_OFFICE_EXTENSIONS = {
    "wordprocessingml": ".docx",
    "spreadsheetml": ".xlsx",
    "presentationml": ".pptx",
}
# The file system rejects this one path, and would accept another.
_PATH_ERRORS = (
    errno.ENAMETOOLONG,
    errno.EILSEQ,
    errno.EINVAL,
    errno.EEXIST,
    errno.EISDIR,
    errno.ENOTDIR,
    errno.EMLINK,
)


def build_file_name(url: str, media_type: str) -> str:
    """Return the relative path for the document of `media_type` at `url`.

    The name includes a hash of `url`, unless `url` can be reconstructed from the path on any file
    system.
    """
    origin = get_origin(url)
    scheme, _, host = origin.partition("://")
    path, _, query = url[len(origin) + 1 :].partition("?")
    *directories, basename = path.split("/")
    basename = basename or "index"
    stem, dot, extension = basename.rpartition(".")
    extension = extension.lower()
    valid_extensions = _get_extensions(media_type)
    if dot + extension not in valid_extensions:
        stem = basename
        extension = valid_extensions[0].removeprefix(".").lower()
    stem = _sanitize_name(f"{stem}@{query}" if query else stem)
    segments = [*map(_build_directory_name, directories[:_MAX_DIRECTORY_DEPTH])]
    segments.append(f"{stem}.{extension}")
    host_directory = _sanitize_name(host.replace(":", "+"))
    reconstructed_url = f"{scheme}://{host_directory.replace('+', ':')}/{'/'.join(segments)}"
    if not (reconstructed_url == url and _PLAIN_URL.fullmatch(url)):
        segments[-1] = f"{stem}~{hash_url(url)}.{extension}"
    return "/".join((scheme, host_directory, *segments))


def _build_directory_name(segment: str) -> str:
    """Append `~` to a `segment` with a file suffix, so that /a.html and /a.html/b can coexist."""
    name = _sanitize_name(segment)
    return f"{name}~" if _FILE_SUFFIX.search(name) else name


def hash_url(url: str) -> str:
    """Return 16 hexadecimal digits for `url`."""
    return blake2b(url.encode(), digest_size=_HASH_BYTES).hexdigest()


def _get_extensions(media_type: str) -> list[str]:
    """Return the file extensions of `media_type`, with their dots and the preferred one first."""
    extensions = _MIME_TYPES.guess_all_extensions(
        media.HTML if media_type in media.HTML_TYPES else media_type
    ) or [extension for marker, extension in _OFFICE_EXTENSIONS.items() if marker in media_type]
    if extensions := [extension for extension in extensions if extension[1].isalpha()]:
        return extensions
    subtype = re.sub(r"\W", "", media_type.rpartition("+")[2].rpartition("/")[2])
    return [f".{subtype}" if subtype in ("xml", "json") else ".bin"]


def _sanitize_name(name: str) -> str:
    """Return `name` as a path segment that is valid on all platforms."""
    name = _UNSAFE_CHARACTER.sub("_", unquote(name))
    name = name.encode()[:_MAX_NAME_BYTES].decode(errors="ignore")
    return f"_{name}" if _RESERVED_NAME.match(name) else name


class Mirror:
    """The files below `directory`, which is created."""

    def __init__(self, directory: str) -> None:
        self.directory = make_directory(directory, "the mirror")

    def save_file(self, url: str, media_type: str, body: bytes) -> str:
        """Write `body` and return its relative path. Raise UserError if no path is writable.

        If the file system rejects the readable name, the file is named by the hash of `url`.
        """
        return self._choose_name(url, media_type, lambda path: write_file(path, body))

    def reserve_name(self, url: str, media_type: str) -> str:
        """Return the path that `save_file` would return, and create only its directories."""
        return self._choose_name(url, media_type, _check_path)

    def _choose_name(self, url: str, media_type: str, use_path: Callable[[Path], None]) -> str:
        name = build_file_name(url, media_type)
        try:
            if not _try_path(use_path, self.directory / name):
                name = f"~{hash_url(url)}{_get_extensions(media_type)[0]}"
                use_path(self.directory / name)
        except OSError as error:
            raise build_write_error(self.directory / name, error) from None
        return name


def _try_path(use_path: Callable[[Path], None], path: Path) -> bool:
    """Call `use_path` on `path`. Return False if the file system rejects that particular path."""
    try:
        use_path(path)
    except UnicodeEncodeError:  # the file system encoding is not UTF-8
        return False
    except OSError as error:
        if error.errno in _PATH_ERRORS:
            return False
        raise
    return True


def _check_path(path: Path) -> None:
    """Raise the error with which the file system would reject a file at `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileNotFoundError):
        if stat.S_ISDIR(path.stat().st_mode):
            raise OSError(errno.EISDIR, "Is a directory")
