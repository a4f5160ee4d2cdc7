"""Buffers between the indexer and tantivy: a batching writer, and a spool file."""

import marshal
from collections.abc import Iterable, Iterator
from typing import IO, Self

from tantivy import Document, Index

from weightcrawl.search.documents import PageFields

_WRITER_HEAP_BYTES = 96_000_000  # tantivy's memory budget for one writer
# tantivy queues 10,000 documents regardless of their size, and only a commit drains the queue.
_MAX_UNCOMMITTED_BYTES = 100_000_000
_BATCH_SIZE = 200  # documents; waking tantivy's thread costs as much as indexing a small one
_MARSHAL_VERSION = 2  # later versions spend time on detecting shared objects
_LENGTH_PREFIX_BYTES = 4


class PageFieldsSpool:
    """Stores `PageFields` in `file`; reading them back is far cheaper than rebuilding them."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.total_bytes = 0

    def write_page(self, page_id: int, documents: Iterable[PageFields]) -> None:
        """Append the fields of the `documents` of `page_id`."""
        for fields in documents:
            serialized = marshal.dumps((page_id, fields), _MARSHAL_VERSION)
            self._file.write(len(serialized).to_bytes(_LENGTH_PREFIX_BYTES) + serialized)
            self.total_bytes += len(serialized)

    def iter_entries(self) -> Iterator[tuple[int, PageFields, int]]:
        """Yield `(page id, fields, size in bytes)` for each document, in the order written."""
        self._file.seek(0)
        while size := int.from_bytes(self._file.read(_LENGTH_PREFIX_BYTES)):
            page_id, fields = marshal.loads(self._file.read(size))
            yield page_id, fields, size


class BatchIndexWriter:
    """A context manager that deletes the documents of `deleted_ids` from `index` and adds others.

    It commits on exit unless an exception was raised.
    """

    def __init__(self, index: Index, deleted_ids: list[int]) -> None:
        self._index = index
        self._writer = index.writer(_WRITER_HEAP_BYTES, num_threads=1)
        self._batch: list[Document] = []
        self._uncommitted_bytes = 0
        for page_id in deleted_ids:
            self._writer.delete_documents_by_term("id", page_id)

    def add_document(self, document: Document, size: int = 0) -> None:
        """Queue `document`. Its `size` in bytes counts toward the next intermediate commit."""
        self._batch.append(document)
        self._uncommitted_bytes += size
        if self._uncommitted_bytes > _MAX_UNCOMMITTED_BYTES:
            self._commit_documents()
        elif len(self._batch) == _BATCH_SIZE:
            self._flush_batch()

    def _flush_batch(self) -> None:
        for document in self._batch:
            self._writer.add_document(document)
        self._batch.clear()

    def _commit_documents(self) -> None:
        self._flush_batch()
        self._writer.commit()
        self._uncommitted_bytes = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *error: object) -> None:
        try:
            if error_type is None:
                self._commit_documents()
        finally:
            self._writer.wait_merging_threads()
        self._index.reload()
