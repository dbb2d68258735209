"""The peers that are Apache modules. Each function starts one, and logs the users in."""

import base64
import hashlib
import hmac
import json
import secrets
import struct
import time
from collections.abc import Mapping
from urllib.parse import parse_qsl, urlsplit

from ..rig.client import fetch, get_cookie_header
from ..rig.load import Logins
from ..rig.memcached import Memcached
from ..rig.stack import PEER_SESSION_SECONDS, Stack
from ..rig.web_servers import start_apache


def start_auth_tkt(stack: Stack, users: list[str]) -> Logins:
    secret = secrets.token_hex(16)
    now = int(time.time())
    stack.render("tkt.apache", "gate.conf", SECRET=secret)
    start_apache(stack, ["auth_tkt"])

    def make_ticket(user: str) -> str:
        any_address = 0
        fields = struct.pack("!II", any_address, now) + f"{secret}{user}\0\0".encode()
        digest = hashlib.sha256((hashlib.sha256(fields).hexdigest() + secret).encode()).hexdigest()
        return base64.b64encode(f"{digest}{now:08x}{user}!".encode()).decode()

    return [(user, f"auth_tkt={make_ticket(user)}") for user in users]


def start_auth_openidc(stack: Stack, users: list[str]) -> Logins:
    secret = secrets.token_hex(16)
    issuer = stack.expand_placeholders("https://@HOST@:@IDP_PORT@")
    Memcached(stack, stack.store_port)
    stack.render("openidc.apache", "gate.conf", ISSUER=issuer, SECRET=secret)
    start_apache(stack, ["auth_openidc"])

    def log_in(user: str) -> str:
        """Acts as both the browser and the provider in an OIDC implicit flow."""
        redirect = fetch(stack.web_port, "/static")
        query = dict(parse_qsl(urlsplit(redirect.getheader("Location", "")).query))
        now = int(time.time())
        claims = {
            "iss": issuer,
            "aud": query["client_id"],
            "sub": user,
            "nonce": query["nonce"],
            "iat": now,
            "exp": now + PEER_SESSION_SECONDS,
        }
        form = {"state": query["state"], "id_token": _make_id_token(claims, secret)}
        headers = {"Cookie": get_cookie_header(redirect)}
        return get_cookie_header(fetch(stack.web_port, "/callback", headers, form))

    return [(user, log_in(user)) for user in users]


def _make_id_token(claims: Mapping[str, object], secret: str) -> str:
    def encode(data: bytes) -> bytes:
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    signing_input = encode(b'{"alg":"HS256"}') + b"." + encode(json.dumps(claims).encode())
    return (
        signing_input + b"." + encode(hmac.digest(secret.encode(), signing_input, "sha256"))
    ).decode()
