"""The `crawl` command."""

import argparse

from scrapy.commands import crawl

from weightcrawl.cli import FeedCommand, has_weightcrawl, is_own_project
from weightcrawl.exceptions import UserError
from weightcrawl.utils.program import get_program_name


class Command(FeedCommand, crawl.Command):
    """Scrapy's command, with our feeds and exit statuses for weighted spiders only."""

    _is_weighted = False

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        """Apply `opts`, joining repeated `seed` values if `args` names a weighted spider."""
        self._is_weighted = self._names_weighted_spider(args)
        if not self._is_weighted:
            return crawl.Command.process_options(self, args, opts)
        # Of an argument that is given twice, Scrapy keeps the last.
        if seeds := [
            pair.removeprefix("seed=") for pair in opts.spargs if pair.startswith("seed=")
        ]:
            opts.spargs.append("seed=" + "\n".join(seeds))
        return super().process_options(args, opts)

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        """Run the spider that `args` names, with `opts`."""
        if self._is_weighted:
            super().run(args, opts)
        else:
            crawl.Command.run(self, args, opts)

    def run_command(self, args: list[str], opts: argparse.Namespace) -> None:
        """Run the weighted spider that `args` names, with the arguments in `opts`."""
        assert self.crawler_process is not None
        names = self.crawler_process.spider_loader.list()
        if len(args) != 1 or args[0] not in names:
            unexpected = [word for word in args if word not in names]
            raise UserError(
                (f"Unexpected {unexpected[0]!r}. " if unexpected else "")
                + f"Write: {get_program_name()} crawl weighted -a seed=URL,"
                " with -a before each argument."
            )
        self.run_spider(args[0], **opts.spargs)

    def _names_weighted_spider(self, args: list[str]) -> bool:
        assert self.settings is not None
        if not has_weightcrawl(self.settings):
            return False
        if args[:1] == ["weighted"]:
            return True
        from scrapy.spiderloader import get_spider_loader

        from weightcrawl.spiders.weighted import WeightedSpider

        loader = get_spider_loader(self.settings)
        if not args or args[0] not in loader.list():
            return is_own_project(self.settings)  # `execute` then reports the syntax
        return issubclass(loader.load(args[0]), WeightedSpider)
