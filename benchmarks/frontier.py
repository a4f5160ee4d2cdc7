"""Measure the frontier's throughput in URLs a second, without any downloads.

Each page gives a record of 2 kB and one new link. Pass the URL of an empty PostgreSQL database on
this machine. The workers connect through a relay that adds latency to each round trip.
"""

import argparse
import asyncio
import multiprocessing
import os
import socket
import time
import uuid
from urllib.parse import urlsplit

import uvloop

from weightcrawl.frontier.frontier import Frontier
from weightcrawl.frontier.results import (
    ContentsRow,
    FetchResult,
    HostFeedback,
    HostStatus,
    PageLinks,
    PageRow,
    Stored,
)
from weightcrawl.frontier.transaction import FrontierConfig
from weightcrawl.store.connection import open_database
from weightcrawl.store.seeds import Seed
from weightcrawl.store.serialization import compute_digest

HOST_COUNT = 1000
BATCH_SIZE = 64
CONFIG = FrontierConfig("benchmark")


class DelayedRelayProtocol(asyncio.Protocol):
    """One end of a relayed connection. What it receives goes to the other end after `delay`."""

    def __init__(self, delay, other=None):
        self.delay = delay
        self.other = other

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        if self.delay:
            asyncio.get_running_loop().call_later(self.delay, self.other.transport.write, data)
        else:
            self.other.transport.write(data)

    def connection_lost(self, error):
        self.other.transport.close()


async def accept_connections(listener, server, delay):
    loop = asyncio.get_running_loop()
    listener.setblocking(False)
    while True:
        client, _ = await loop.sock_accept(listener)
        server_side = DelayedRelayProtocol(delay)
        server_side.other = DelayedRelayProtocol(0, server_side)
        await loop.create_connection(lambda pipe=server_side: pipe, *server)
        await loop.connect_accepted_socket(lambda pipe=server_side: pipe.other, client)


def run_relay(*arguments):
    uvloop.run(accept_connections(*arguments))


def build_result(lease):
    record = os.urandom(2000)
    links = PageLinks(new={f"{lease.host}/{uuid.uuid4().hex}": b""})
    stored = Stored(PageRow(compute_digest(record), compute_digest(record)), ContentsRow(record))
    return FetchResult(lease, stored, links, HostFeedback(HostStatus.OK), "")


def run_worker(url, start_time, seconds):
    frontier = Frontier(open_database(url), CONFIG, run=1)
    leases = []
    completed_count = 0
    while (now := time.time()) < start_time + seconds:
        if now > start_time:
            completed_count += len(leases)
        leases = frontier.commit_and_lease(list(map(build_result, leases)), capacity=BATCH_SIZE)
    frontier.leave_run()
    return completed_count


def fill_queue(url, queued):
    seeder = Frontier(open_database(url, create=True), CONFIG)
    hosts = [f"http://{n}.test/" for n in range(HOST_COUNT)]
    seeder.add_seeds([(Seed(host, host), b"") for host in hosts])
    seeder.end_seeding()
    seeder.db.query(
        """INSERT INTO urls (url, host, run, state, depth, rank, parent, seed, seed_origin,
            redirects, suspicion, is_sitemap)
        SELECT url || md5(n::text), host, run, state, 1, 1, url, seed, seed_origin, 0, 0, 0
        FROM generate_series(1, ?) AS n, urls""",
        queued // HOST_COUNT,
    )
    seeder.leave_run()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("--queued", type=int, nargs="+", default=[100_000, 10_000_000])
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2, 4, 8])
    parser.add_argument("--latency", type=float, default=5, help="milliseconds a round trip")
    parser.add_argument("--seconds", type=float, default=10)
    options = parser.parse_args()
    spawn_context = multiprocessing.get_context("spawn")
    server = urlsplit(options.url)
    listener = socket.create_server(("127.0.0.1", 0))
    relay_arguments = listener, (server.hostname, server.port or 5432), options.latency / 1000
    spawn_context.Process(target=run_relay, args=relay_arguments, daemon=True).start()
    relay_netloc = "{}{}:{}".format(
        "".join(server.netloc.rpartition("@")[:2]), *listener.getsockname()
    )
    for queued in options.queued:
        schema_url = server._replace(query=f"schema=benchmark_{uuid.uuid4().hex}")
        fill_queue(schema_url.geturl(), queued)
        for workers in options.workers:
            job = (
                schema_url._replace(netloc=relay_netloc).geturl(),
                time.time() + 4,
                options.seconds,
            )
            with spawn_context.Pool(workers) as pool:
                rate = sum(pool.starmap(run_worker, [job] * workers, 1)) / options.seconds
            print(f"{queued:>10,} queued, {workers} workers: {rate:6,.0f} URLs/s", flush=True)
