"""Starts nginx or Apache in front of a contender."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .processes import find_program, require_installed
from .stack import Stack

NGINX_MODULES = Path("/usr/lib/nginx/modules")
APACHE_MODULES = Path("/usr/lib/apache2/modules")


@dataclass(frozen=True)
class NginxDirectives:
    """The directives that a contender adds to each block of templates/nginx.conf."""

    server: str
    http: str = ""
    static: str = ""
    proxy: str = "proxy_set_header Remote-User $user;"
    user: str = "$user"
    modules: Sequence[str] = ()


def start_nginx(stack: Stack, directives: NginxDirectives) -> None:
    paths = [require_installed(NGINX_MODULES / f"{name}.so") for name in directives.modules]
    load_lines = [f"load_module {path};" for path in paths]
    stack.write_file("www/static", "hello\n")
    stack.write_file("gate.conf", stack.expand_placeholders(directives.server))
    config = stack.render(
        "nginx.conf",
        MODULES="\n".join(load_lines),
        UPSTREAM=stack.expand_placeholders(directives.http),
        STATIC=directives.static,
        PROXY=directives.proxy,
        USER=directives.user,
    )
    argv = [find_program("nginx"), "-p", str(stack.dir), "-c", str(config), "-e", "stderr"]
    stack.start("web", stack.web_port, argv)


def start_apache(
    stack: Stack, modules: Sequence[str], module_directory: Path = APACHE_MODULES
) -> None:
    """Starts Apache with the caller's gate.conf. Searches `module_directory` first for modules."""
    load_lines = []
    for name in ("mpm_event", "authn_core", "authz_core", "authz_user", "headers", *modules):
        file = module_directory / f"mod_{name}.so"
        path = file if file.exists() else require_installed(APACHE_MODULES / file.name)
        load_lines.append(f"LoadModule {name}_module {path}")
    stack.write_file("www/static", "hello\n")
    config = stack.render("apache.conf", MODULES="\n".join(load_lines))
    stack.start("web", stack.web_port, [find_program("apache2"), "-f", config, "-DFOREGROUND"])
