"""Load site parsers from files, modules and classes."""

import inspect
import re
import sys
import traceback
from collections.abc import Iterable
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from weightcrawl.exceptions import UserError
from weightcrawl.extract.options import ExtractOptions
from weightcrawl.parsers.base import Parser

ParserSource = str | Path | type[Parser]


def load_parsers(sources: Iterable[ParserSource]) -> list[Parser]:
    """Instantiate the parsers in `sources`, in definition order with subclasses first.

    Raises UserError if a source cannot be loaded or defines no parser.
    """
    parsers = []
    for source in sources:
        try:
            classes = (
                [source]
                if isinstance(source, type)
                else _find_parser_classes(_import_source(str(source)))
            )
            for parser_class in classes:
                re.compile(parser_class.urls)
                ExtractOptions(content=parser_class.content, exclude=parser_class.exclude)
                parsers.append(parser_class())
        except Exception as error:
            description = describe_error(error, str(source))
            raise UserError(f"Cannot load the parsers in {source}: {description}") from None
        if not classes:
            raise UserError(f"{source} has no subclass of weightcrawl.Parser that sets `urls`.")
    return parsers


def _import_source(source: str) -> ModuleType:
    if not source.endswith(".py"):
        return import_module(source)
    path = Path(source).expanduser()
    spec = spec_from_file_location(f"weightcrawl_parsers_{path.stem}", path)
    assert spec is not None and spec.loader is not None  # holds for any path that ends in .py
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _find_parser_classes(module: ModuleType) -> list[type[Parser]]:
    """Return the parser classes in `module` that set `urls`, each before its base classes."""
    classes: list[type[Parser]] = []
    for value in vars(module).values():
        is_parser = inspect.isclass(value) and issubclass(value, Parser)
        if is_parser and value.urls:
            base_indexes = (
                index for index, known in enumerate(classes) if issubclass(value, known)
            )
            classes.insert(next(base_indexes, len(classes)), value)
    return classes


def get_source_file(parser: Parser) -> str:
    """Return the path of the file that defines `parser`, or "" if it has none."""
    return getattr(sys.modules.get(type(parser).__module__), "__file__", None) or ""


def describe_error(error: Exception, file: str) -> str:
    """Format `error`, prefixed with its innermost traceback location in `file`, if any."""
    frames = traceback.extract_tb(error.__traceback__)
    file_frames = [frame for frame in frames if Path(frame.filename).name == Path(file).name]
    location = f"{file_frames[-1].filename}, line {file_frames[-1].lineno}: " if file_frames else ""
    return f"{location}{type(error).__name__}: {error}"
