"""The `shell` command."""

from pathlib import Path
from typing import Any

from scrapy.commands import shell
from scrapy.http import Response

from weightcrawl.cli import has_weightcrawl, is_own_project


class Command(shell.Command):
    """Scrapy's shell, with `record(response)` in a project that has weightcrawl."""

    def process_options(self, args: list[str], opts: Any) -> None:
        """Apply `args` and `opts`. In our own project, download as a weighted crawl does."""
        super().process_options(args, opts)
        settings = self.settings
        assert settings is not None
        if is_own_project(settings):
            from weightcrawl.core.components import add_components, install_downloads
            from weightcrawl.scrapy_utils.crawler_process import disable_reactor_by_default

            # Here the user types each URL, so a saved page may be opened too.
            file_handlers = {"file": "scrapy.core.downloader.handlers.file.FileDownloadHandler"}
            add_components(settings, "DOWNLOAD_HANDLERS", file_handlers)
            settings.set("WEIGHTCRAWL_REQUESTS_ARE_SEEDS", True, "command")
            install_downloads(settings)
            disable_reactor_by_default(settings)

    def run(self, args: list[str], opts: Any) -> None:
        """Start the shell for `args`, ignoring a weighted spider in `opts`."""
        assert self.settings is not None and self.crawler_process is not None
        if opts.spider and has_weightcrawl(self.settings):
            from weightcrawl.spiders.weighted import WeightedSpider

            if issubclass(self.crawler_process.spider_loader.load(opts.spider), WeightedSpider):
                opts.spider = None  # it would begin a crawl
        super().run(args, opts)

    def update_vars(self, vars: dict[str, Any]) -> None:
        """Add `record` to the shell's `vars`."""
        assert self.settings is not None
        if has_weightcrawl(self.settings):
            vars["record"] = build_record


def build_record(response: Response, **options: Any) -> Any:
    """Return the record of `response`. `options` are those of `weightcrawl.read_page`."""
    from weightcrawl.api import read_page
    from weightcrawl.scrapy_utils.headers import get_header

    url = (
        response.url
        if response.url.startswith("http")
        else f"http://localhost/{Path(response.url).name}"
    )
    return read_page(response.body, url, get_header(response, b"Content-Type"), **options)
