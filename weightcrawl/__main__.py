"""The `weightcrawl` command: Scrapy's command line with this project's settings."""

import gc
import os


def main() -> None:
    """Run Scrapy's command line. The project's settings module defaults to ours."""
    os.environ.setdefault("SCRAPY_SETTINGS_MODULE", "weightcrawl.settings")
    gc.disable()  # imports create no garbage, and collection takes a tenth of their time
    from scrapy.cmdline import execute

    gc.freeze()
    gc.enable()
    execute()


if __name__ == "__main__":
    main()
