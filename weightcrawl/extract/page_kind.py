"""The values of a record's `kind`."""

from typing import Literal

PageKind = Literal["page", "listing"]
