"""Several worker processes share one crawl."""

from collections import Counter
from contextlib import closing
from urllib.request import urlopen

import psutil

from tests.support.project import get_depths, index_by_path, is_alive, wait_until
from tests.support.services import PASSWORD, PostgresServer


def test_workers_share_site_and_log_one_summary(site, project):
    site.add_page_tree(400, delay=0.05)
    single_worker_records = project.crawl(site, db="alone.db")
    site.requests.clear()
    project.write("pid.py", PID_PARSER)
    shared_records = project.crawl(site, workers=2, parsers="pid.py")
    assert get_depths(shared_records) == get_depths(single_worker_records)
    assert len({record["data"] for record in shared_records.values()}) == 2
    assert set(Counter(site.fetched_paths).values()) == {1}
    assert project.log.count("Finished") == 1


PID_PARSER = """
import os, weightcrawl
class Pid(weightcrawl.Parser):
    urls = "."
    def parse(self, page): return weightcrawl.Parsed(os.getpid())
"""


def test_workers_exit_when_parent_is_killed(site, project):
    site.add_page_tree(1000, delay=0.5)
    parent = project.start(*project.build_command(seed=site.url, workers=3))
    wait_until(lambda: len(site.fetched_paths) > 3)
    workers = psutil.Process(parent.pid).children()
    parent.kill()
    assert len(workers) == 3  # two more workers, and its own parser process
    wait_until(lambda: not any(map(is_alive, workers)), 15)


def test_commands_work_on_postgres_after_server_restart(site, project):
    site.add_page_tree(300, delay=0.05)
    with closing(PostgresServer()) as server:
        db = server.new_database()
        process = project.start(*project.build_command(seed=site.url, db=db, workers=2))
        wait_until(lambda: len(site.fetched_paths) > 50)
        server.stop()
        server.start()
        project.finish(process)
        assert PASSWORD not in project.log
        assert len(index_by_path(project.read_records())) == 300
        project.run("export", "--db", db, "-O", "again.jsonl")
        assert project.read_records("again.jsonl") == project.read_records()
        assert "300  new" in project.run("report", "--db", db)
        assert project.run("search", "--db", db, "page 123").startswith("Page 123")
        server_url = project.start("serve", "--db", db, "--port", 0).stdout.readline().split()[0]
        with urlopen(f"{server_url}api/report") as response:
            report = response.read().decode()
        assert '"pages":300' in report
        assert PASSWORD not in report


def test_suspended_worker_does_not_block_crawl(site, project):
    site.add_page_tree(300, delay=0.05)
    project.write("pid.py", PID_PARSER.replace("return", "open(f'{os.getpid()}.pid', 'w'); return"))
    parent = project.start(*project.build_command(seed=site.url, workers=2, parsers="pid.py"))
    (pid,) = wait_until(
        lambda: {int(f.stem) for f in project.directory.glob("*.pid")} - {parent.pid}
    )
    psutil.Process(pid).suspend()
    project.finish(parent)
    assert len(index_by_path(project.read_records())) == 300


SUBCLASS = """
import os, weightcrawl

class Mine(weightcrawl.WeightedSpider):
    name = "mine"
    custom_settings = {
        "ITEM_PIPELINES": {"mine.Sign": 900}, "FEEDS": {"own.jsonl": {"format": "jsonl"}}
    }

    def __init__(self, colour, **arguments):
        super().__init__(**arguments)
        self.colour = colour

class Sign:
    def __init__(self, crawler): self.crawler = crawler
    from_crawler = classmethod(lambda cls, crawler: cls(crawler))
    def process_item(self, item):
        return item | {"keywords": f"{self.crawler.spider.colour} {os.getpid()}"}
"""


def test_workers_run_custom_spider(site, project):
    site.add_page_tree(400, delay=0.1)
    (project.directory / "spiders").mkdir()
    project.write("spiders/mine.py", SUBCLASS)
    arguments = (f"-a{pair}" for pair in (f"seed={site.url}", "workers=2", "colour=green"))
    project.run("runspider", "spiders/mine.py", *arguments)
    records = index_by_path(project.read_records("own.jsonl"))
    signatures = {record["keywords"] for record in records.values()}
    assert len(records) == 400
    assert [signature.split()[0] for signature in signatures] == ["green", "green"]
