"""Start the search server, and send it HTTP requests."""

import json
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen


def start_server(project, *options):
    """Run `serve` with `options`, set `project.server` to its process, and return its URL."""
    server = project.start("serve", "--port", 0, *options)
    line = server.stdout.readline()
    assert line, server.stderr.read()
    project.server = server
    return line.split()[0]


def http_get(url, headers=(), **parameters):
    """GET `url` with `headers` and `parameters`. Return the status, parsed body and headers."""
    if parameters:
        url += f"?{urlencode(parameters)}"
    request = Request(url, headers=dict(headers))
    try:
        response = urlopen(request)
    except HTTPError as error:
        response = error
    with response:
        is_json = response.headers.get_content_type() == "application/json"
        body = json.load(response) if is_json else response.read().decode()
        return response.status, body, response.headers
