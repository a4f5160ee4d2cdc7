"""The release number. A change has every stored page parsed again at its next refresh."""

__version__ = "0.3.0.dev0"
