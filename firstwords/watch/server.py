"""The page's web server.

It listens on the loopback interface only and rejects cross-origin requests. Neither it nor the page
contacts another host.
"""

import errno
import gc
import logging
import os
import socket
import warnings
from collections.abc import Awaitable, Callable
from threading import Thread
from typing import Any

lazy import uvicorn
lazy from solara.server import settings as solara_settings
lazy from solara.server.starlette import app as solara_app
lazy from starlette.routing import Mount
lazy from starlette.staticfiles import StaticFiles

from firstwords.agents.core.errors import InputError
from firstwords.agents.core.files import get_cache_directory
lazy from firstwords.watch import page, panels
lazy from firstwords.watch.session import WatchSession
lazy from firstwords.watch.settings import WatchSettings

type AsgiSend = Callable[[dict[str, Any]], Awaitable[None]]
type AsgiApplication = Callable[[dict[str, Any], Any, AsgiSend], Awaitable[None]]

LOOPBACK_ADDRESS = "127.0.0.1"

# Solara's page has inline scripts and styles, and compiles its templates in the browser.
_CONTENT_SECURITY_POLICY = (
    b"default-src 'self' data:; script-src 'self' 'unsafe-inline' 'unsafe-eval'; "
    b"style-src 'self' 'unsafe-inline'; frame-ancestors 'none'; form-action 'none'"
)

# Solara reads these on import, so the imports of solara and `page` above must stay lazy.
_SOLARA_ENV_VARS = {
    "SOLARA_APP": "firstwords.watch.page",
    "SOLARA_MODE": "production",  # disables the version check
    "SOLARA_TELEMETRY_MIXPANEL_ENABLE": "false",
    "SOLARA_TELEMETRY_SERVER_USER_ID": "none",
    "SOLARA_ASSETS_PROXY": "true",  # the page loads its scripts from this server, not from a CDN
    "SOLARA_CHECK_HOOKS": "off",  # a developer check, which parses each component's source
    "SOLARA_THEME_LOADER": "plain",
    "SOLARA_THEME_SHOW_BANNER": "false",
    "SOLARA_THEME_TITLE": "firstwords",
}


def create_server_socket(port: int) -> socket.socket:
    """Return a socket listening on the loopback `port`. Raise InputError if it cannot be bound."""
    try:
        return socket.create_server((LOOPBACK_ADDRESS, port))
    except OSError as error:
        reason = "is in use" if error.errno == errno.EADDRINUSE else "cannot be bound"
        raise InputError(
            f"port {port} {reason}. Choose another with --port, or any free port with --port 0."
        ) from None


def serve_page(
    settings: WatchSettings, server_socket: socket.socket, on_ready: Callable[[str], None]
) -> None:
    """Serve the page until interrupted. The process must then exit.

    Args:
        settings: The initial settings of each browser tab.
        server_socket: A socket from `create_server_socket`.
        on_ready: Called with the page's URL once the page is ready.
    """
    _warm_up_session(settings)
    port = server_socket.getsockname()[1]
    application: Any = add_security_middleware(_create_application(settings), port)
    config = uvicorn.Config(application, loop="asyncio", log_level="error")
    gc.freeze()  # otherwise a collection would traverse every library's objects and stall a step
    gc.set_threshold(10_000)  # each rendering of the chart leaves cyclic garbage
    on_ready(f"http://{LOOPBACK_ADDRESS}:{port}/")
    # uvicorn's graceful shutdown can wait forever for a busy tab, and there is nothing to save.
    # So the server runs in a daemon thread, which ends with the process.
    thread = Thread(target=uvicorn.Server(config).run, args=[[server_socket]], daemon=True)
    thread.start()
    try:
        while thread.is_alive():
            thread.join(0.2)  # on Windows, Ctrl-C cannot interrupt a wait with no timeout
    finally:
        logging.disable()  # the server would report the closing of its socket


def add_security_middleware(application: AsgiApplication, port: int) -> AsgiApplication:
    """Wrap `application` to accept only same-origin requests for localhost:`port`.

    Any site can open a WebSocket to localhost, but the browser then names that site in `Origin`.
    DNS rebinding shows in `Host`. Accepted HTTP responses get a Content-Security-Policy header.
    """
    port_suffix = "" if port == 80 else f":{port}"
    allowed_hosts = {f"{name}{port_suffix}".encode() for name in (LOOPBACK_ADDRESS, "localhost")}

    async def handle_request(scope: dict[str, Any], receive: Any, send: AsgiSend) -> None:
        async def send_with_policy(message: dict[str, Any]) -> None:
            if message["type"] == "http.response.start":
                policy_header = b"content-security-policy", _CONTENT_SECURITY_POLICY
                message["headers"] = [*message.get("headers", ()), policy_header]
            await send(message)

        headers = dict(scope.get("headers", ()))
        host = headers.get(b"host", b"")
        is_allowed = host in allowed_hosts and headers.get(b"origin") in (None, b"http://" + host)
        if is_allowed or scope["type"] == "lifespan":
            await application(scope, receive, send_with_policy)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            body = b"Host must be 127.0.0.1 or localhost, and Origin must match it."
            await send({"type": "http.response.start", "status": 403})
            await send({"type": "http.response.body", "body": body})

    return handle_request


def _warm_up_session(settings: WatchSettings) -> None:
    """Run a short session, to compile code and detect invalid `settings` before the page opens."""
    session = WatchSession(settings)
    session.process_utterances(10)
    panels.render_learners(session)
    panels.render_curves(session)
    panels.render_cautions(session)
    for name in session.learners:
        panels.render_lexicon(session, name)
        panels.render_probe_result(session, name, "look at the dog")


def _create_application(settings: WatchSettings) -> Any:
    """Configure and import Solara, and return its ASGI application."""
    os.environ.update(_SOLARA_ENV_VARS, SOLARA_HOME=str(get_cache_directory() / "solara"))
    warnings.filterwarnings("ignore", "Cookies with samesite=none")  # concerns only iframes
    # Solara's route for this path would fetch any file that is not installed from a CDN.
    installed_assets = StaticFiles(directory=solara_settings.assets.proxy_cache_dir)
    solara_app.routes.insert(0, Mount("/_solara/cdn", installed_assets))
    page.set_initial_settings(settings)
    return solara_app
