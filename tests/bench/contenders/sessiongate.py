"""sessiongate, in each configuration that is compared with its peers."""

from concurrent.futures import ThreadPoolExecutor

from ..rig.gate import Installation, Settings
from ..rig.load import Logins
from ..rig.stack import Stack

UNCACHED = Settings(cache_sessions=0)
SESSIONGATE_MODULES = ("macro", "sessiongate")
STOCK_MODULES = ("macro", "authnz_fcgi", "proxy", "proxy_fcgi", "rewrite", "setenvif")


def start_on_nginx(stack: Stack, users: list[str], settings: Settings = Settings()) -> Logins:
    installation = Installation(stack, users, settings)
    installation.start_with_nginx()
    return installation.create_sessions(users)


def start_with_tokens(stack: Stack, users: list[str]) -> Logins:
    """Creates tokens for every tenth user, because each needs a `token create` process."""
    installation = Installation(stack, users)
    installation.start_with_nginx()

    def create_token(user: str) -> tuple[str, str]:
        token = installation.run_command("token", "create", user, "--app", "bench")
        return user, f"Bearer {token.strip()}"

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(create_token, users[::10]))


def start_on_apache(
    stack: Stack, users: list[str], modules: tuple[str, ...] = SESSIONGATE_MODULES, extra: str = ""
) -> Logins:
    installation = Installation(stack, users)
    installation.start_with_apache(modules, extra)
    return installation.create_sessions(users)
