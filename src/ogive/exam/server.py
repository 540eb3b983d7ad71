"""The web server: one address for each candidate, and two static files."""

import asyncio
import logging
import os
import socket
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib.resources import files
from urllib.parse import parse_qsl

import sqlalchemy as sa
import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from ogive import progress
from ogive.exam import actions
from ogive.exam.database import Database
from ogive.exam.pages import message_page
from ogive.exam.store import Store
from ogive.notices import InputError, check_number

MOST_BYTES = 16_384
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}
STATIC = {"exam.css": "text/css", "exam.js": "text/javascript"}
MESSAGES = {
    404: (
        "This link does not work",
        "Check that you copied the whole link. If you did, ask the organiser for a new one.",
    ),
    400: ("That did not work", "Nothing was changed. Open your link again to carry on."),
    503: ("Please try again", "The exam could not be reached just now. Your saved answers are safe. Reload this page."),
}


async def _form(request: Request) -> dict[str, str]:
    body = b""
    async with asyncio.timeout(30):
        async for piece in request.stream():
            body += piece
            if len(body) > MOST_BYTES:
                raise HTTPException(413)
    return dict(parse_qsl(body.decode("latin-1")))


def _refusal(request: Request, error: Exception) -> Response:
    status = error.status_code if isinstance(error, HTTPException) else 400
    if isinstance(error, sa.exc.SQLAlchemyError):
        logging.getLogger("uvicorn.error").error("The database failed: %s", error)
        status = 503
    return HTMLResponse(message_page(*MESSAGES.get(status, MESSAGES[400])), status, HEADERS)


def application(db: Database | None = None) -> Starlette:
    """The exam as an ASGI application. By default the database is the one that OGIVE_EXAM_DB names."""
    store = Store(db or os.environ["OGIVE_EXAM_DB"])
    # SQLite has one writer at a time, so more threads would only fight over the interpreter.
    readers, writers = ThreadPoolExecutor(2 if store.file else 4), ThreadPoolExecutor(1 if store.file else 8)
    assets = {name: files("ogive.exam").joinpath("static", name).read_bytes() for name in STATIC}

    async def static(request: Request) -> Response:
        name = request.path_params["name"]
        if name not in assets:
            raise HTTPException(404)
        return Response(assets[name], headers=HEADERS | {"Cache-Control": "max-age=3600"}, media_type=STATIC[name])

    async def sitting(request: Request) -> Response:
        token, run = request.path_params["token"], asyncio.get_running_loop().run_in_executor
        if request.method != "POST":
            page = await run(readers, actions.show, store, token, request.query_params.get("view", ""))
            if page is None:
                raise HTTPException(404)
            return HTMLResponse(page, headers=HEADERS)
        form = await _form(request)
        done = await run(writers, actions.act, store, token, form)
        if done is None:
            raise HTTPException(404)
        timely, standing = done
        if form["action"] == "click":
            return JSONResponse(standing, 200 if timely else 409, HEADERS)
        view = {"save": "?view=saved", "review": "?view=confirm"}.get(form["action"], "") if timely else ""
        return RedirectResponse(token + view, 303, HEADERS)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        with store, readers, writers:
            yield

    routes = [Route("/e/{token}", sitting, methods=["GET", "POST"]), Route("/static/{name}", static)]
    faults = (HTTPException, actions.BadRequest, ClientDisconnect, TimeoutError, sa.exc.SQLAlchemyError)
    return Starlette(routes=routes, exception_handlers=dict.fromkeys(faults, _refusal), lifespan=lifespan)


def serve(db: Database, host: str = "127.0.0.1", port: int = 8000, workers: int = 1) -> None:
    """Serve an exam until interrupted. There is no access log, since addresses hold the candidates' secrets."""
    check_number("--port", port, 1, 65_535, whole=True)
    check_number("--workers", workers, 1, 256, whole=True)
    with Store(db) as store:
        if workers > 1 and store.file:
            raise InputError(
                "Several --workers need PostgreSQL. One process serves thousands of candidates from SQLite."
            )
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --host or --port."
        ) from None
    progress.report(f"Serving {store.paper.title} at http://{host}:{port}. Ctrl-C stops it")
    os.environ["OGIVE_EXAM_DB"] = str(db)
    uvicorn.run(
        "ogive.exam.server:application",
        factory=True,
        host=host,
        port=port,
        workers=workers,
        access_log=False,
        log_level="warning",
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=5,
    )
