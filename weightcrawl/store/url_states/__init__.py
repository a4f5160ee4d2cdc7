"""The state transitions of a URL. Only this package and the migrations write to `urls`.

A row has a `state`, and the number of the `run` that reached it last:

                insert_refused_urls
    (no row) ------------------------> REFUSED
        |                                 |
        | insert_queued_urls              | requeue_known_urls
        v                                 |
     QUEUED <-----------------------------+
     |  ^ ^
     |  | |  retry_urls, release_lease
     |  | +---------------------------------------------+
     |  |                                               |
     +--|------------------- lease_urls ------------> LEASED
     |  |                                               |
     |  | requeue_known_urls, requeue_missed_urls,      | complete_urls,
     |  | requeue_urls, requeue_for_recheck,            | fail_crashed_url,
     |  | requeue_with_redirects                        | block_urls
     |  |                                               v
     |  +--------------------------------------------- DONE ------ delete_*() ------> (no row)
     |                                                  ^
     +--- block_urls, fail_host_queue, abandon_queue ---+

`insert_refused_urls` also moves a row of an earlier run to REFUSED, unless it has a page or is
gone. The remaining functions change the provenance or the outcome of a row, and not its state.

The modules follow the stages of a crawl:

- `queueing`: a URL is discovered, or is queued again.
- `fetching`: it is leased, and its fetch ends.
- `finalizing`: a run starts or ends, which corrects outcomes and deletes rows.

Each function is one statement, to be called in a transaction that holds the lock of the URL's host
or is exclusive. Those on the path of every page take plain tuples, in the documented order.
"""
