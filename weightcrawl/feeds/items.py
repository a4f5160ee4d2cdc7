"""Stored rows as Scrapy items, for a user's own filters, processors and exporters."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from itemadapter import ItemAdapter
from scrapy.extensions.feedexport import ItemFilter
from scrapy.utils.misc import load_object
from scrapy.utils.python import global_object_name

from weightcrawl.rows import Row


class StoredItem(dict[str, Any]):
    """The fields of `row`, with the class name that the item had before it was stored."""

    def __init__(self, row: Row) -> None:
        super().__init__(row.to_dict())
        self.item_class = row.item_class


class ItemClassFilter(ItemFilter):
    """The feed option `item_classes`, for items that were read from the crawl database."""

    def __init__(self, feed_options: dict[str, Any] | None) -> None:
        super().__init__(feed_options)
        self._class_names = {name for cls in self.item_classes for name in _iter_class_names(cls)}

    def accepts(self, item: Any) -> bool:
        """Return True if the original class of `item` is a listed class or a subclass of one."""
        name = item.item_class if isinstance(item, StoredItem) else global_object_name(type(item))
        return name in self._class_names


def build_row_processor(feed_options: dict[str, Any]) -> Callable[[Row], Iterable[dict[str, Any]]]:
    """Return a function that applies the `item_filter` and `item_processor` of `feed_options`.

    Scrapy does this itself for file feeds.
    """
    item_filter = load_object(feed_options.get("item_filter") or ItemFilter)(feed_options)
    processor = load_object(feed_options.get("item_processor") or (lambda item: (item,)))

    def process_row(row: Row) -> Iterable[dict[str, Any]]:
        item = StoredItem(row)
        outputs = processor(item) if item_filter.accepts(item) else ()
        return (ItemAdapter(output).asdict() for output in outputs)

    return process_row


def _iter_class_names(cls: type[object]) -> Iterator[str]:
    """Yield the import paths of `cls` and of all its subclasses."""
    yield global_object_name(cls)
    for subclass in cls.__subclasses__():
        yield from _iter_class_names(subclass)
