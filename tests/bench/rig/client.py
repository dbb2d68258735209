"""Single HTTP requests to the rig's own servers."""

import contextlib
import http.client
from collections.abc import Mapping
from urllib.parse import urlencode

from .processes import RigError
from .stack import HOST

Response = http.client.HTTPResponse


def fetch(
    port: int,
    target: str,
    headers: Mapping[str, str] | None = None,
    form: Mapping[str, str] | None = None,
    source: str = HOST,
) -> Response:
    """Sends a GET, or posts `form`. Follows no redirect, and discards the body."""
    request_headers = {"Accept": "*/*", **(headers or {})}
    if form is not None:
        request_headers["Content-Type"] = "application/x-www-form-urlencoded"
    connection = http.client.HTTPConnection(HOST, port, timeout=90, source_address=(source, 0))
    with contextlib.closing(connection):
        if form is None:
            connection.request("GET", target, headers=request_headers)
        else:
            connection.request("POST", target, urlencode(form), request_headers)
        response = connection.getresponse()
        response.read()
        return response


def expect_status(response: Response, status: int, description: str) -> Response:
    if response.status != status:
        raise RigError(f"{description} returned status {response.status}, expected {status}")
    return response


def get_cookie_header(response: Response) -> str:
    """Returns the Cookie header that a browser would send after `response`."""
    pairs = [line.split(";")[0] for line in response.headers.get_all("Set-Cookie", [])]
    if cookie := "; ".join(pair for pair in pairs if pair.partition("=")[2]):
        return cookie
    raise RigError(f"a login returned status {response.status} and no cookie")
