"""The peers that work with nginx. Each function starts one, and logs the users in."""

import os
import secrets
from pathlib import Path

from ..rig.client import fetch, get_cookie_header
from ..rig.gate import PASSWORD, format_htpasswd
from ..rig.load import Logins
from ..rig.memcached import Memcached
from ..rig.processes import NotInstalledError, find_program, require_installed, run_program
from ..rig.stack import HOST, Stack, read_template
from ..rig.web_servers import NginxDirectives, start_nginx


def _generate_session_ids(users: list[str]) -> dict[str, str]:
    return {user: secrets.token_hex(16) for user in users}


def start_always_204(stack: Stack, users: list[str]) -> Logins:
    """The baseline without authentication. Measures the overhead of auth_request itself."""
    start_nginx(stack, NginxDirectives(read_template("204.nginx")))
    return [("anybody", f"sid={sid}") for sid in _generate_session_ids(users).values()]


def start_lua(stack: Stack, users: list[str]) -> Logins:
    require_installed(Path("/usr/share/lua/5.1/nginx/memcached.lua"))
    ids = _generate_session_ids(users)
    Memcached(stack, stack.store_port).set_items(
        {f"session.{sid}": user for user, sid in ids.items()}
    )
    modules = ("ndk_http_module", "ngx_http_lua_module")
    start_nginx(stack, NginxDirectives(read_template("lua.nginx"), modules=modules))
    return [(user, f"sid={sid}") for user, sid in ids.items()]


def start_php_fpm(stack: Stack, users: list[str]) -> Logins:
    fpm = find_program("php-fpm", *(f"php-fpm8.{minor}" for minor in range(6, -1, -1)))
    ids = _generate_session_ids(users)
    Memcached(stack, stack.store_port).set_items(
        {f"memc.sess.key.{sid}": f'user|s:{len(user)}:"{user}";' for user, sid in ids.items()}
    )
    stack.render("auth.php")
    config = stack.render("php-fpm.conf")
    stack.start("gate", stack.gate_socket, [fpm, "--nodaemonize", "--fpm-config", config])
    start_nginx(stack, NginxDirectives(read_template("php-fpm.nginx")))
    return [(user, f"PHPSESSID={sid}") for user, sid in ids.items()]


def start_oauth2_proxy(stack: Stack, users: list[str]) -> Logins:
    try:
        binary = find_program(os.environ.get("OAUTH2_PROXY") or "oauth2-proxy")
    except NotInstalledError as error:
        raise NotInstalledError(f"{error}; put it on PATH, or name it in OAUTH2_PROXY") from None
    redis = [
        find_program("redis-server"),
        "--save",
        "",
        "--bind",
        HOST,
        "--port",
        str(stack.store_port),
    ]
    stack.start("store", stack.store_port, redis)
    stack.write_file("htpasswd", format_htpasswd(users))
    config = stack.render("oauth2-proxy.cfg", SECRET=secrets.token_hex(16))
    stack.start("gate", stack.gate_port, [binary, "--config", config])
    upstream = "server @HOST@:@GATE_PORT@; keepalive @CONNECTIONS@; keepalive_requests 100000000;"
    start_nginx(
        stack,
        NginxDirectives(read_template("oauth2-proxy.nginx"), f"upstream gate {{ {upstream} }}"),
    )

    def log_in(user: str) -> str:
        form = {"username": user, "password": PASSWORD}
        return get_cookie_header(fetch(stack.gate_port, "/oauth2/sign_in", form=form))

    return [(user, log_in(user)) for user in users]


def start_lemonldap(stack: Stack, users: list[str]) -> Logins:
    """The handler under uWSGI with no file cache, which is faster than its default config."""
    psgi = require_installed(Path("/usr/share/lemonldap-ng/llng-server/llng-server.psgi"))
    argv = [find_program("uwsgi_psgi"), "--master", "--disable-logging", "--perl-no-die-catch"]
    argv += ["--socket", str(stack.gate_socket), "--listen", "1024"]
    argv += ["--workers", "2", "--psgi", str(psgi)]
    Memcached(stack, stack.store_port)
    ids = run_program([find_program("perl"), stack.render("lemonldap-seed.pl"), *users]).split()
    stack.render("lemonldap.json", "conf/lmConf-1.json")
    env = {
        "LLNG_DEFAULTCONFFILE": str(stack.render("lemonldap.ini")),
        "LLNG_DEFAULTLOGGER": "Lemonldap::NG::Common::Logger::Std",
    }
    stack.start("gate", stack.gate_socket, argv, env)
    start_nginx(stack, NginxDirectives(read_template("lemonldap.nginx")))
    return [(user, f"lemonldap={sid}") for user, sid in zip(users, ids, strict=True)]
