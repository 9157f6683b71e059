"""The studio's FastAPI application."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect

from segue.core.errors import SegueError
from segue.studio.access import AccessTokens
from segue.studio.request_filter import RequestFilterMiddleware, create_error_response
from segue.studio.routes import assets, jobs, media, previews
from segue.studio.state import AppState
from segue.studio.workspace import Workspace


def create_app(workspace: Workspace, tokens: AccessTokens) -> FastAPI:
    """Return the application. Its shutdown cancels all jobs and closes `workspace`."""
    state = AppState(workspace)

    @asynccontextmanager
    async def close_on_shutdown(_: FastAPI) -> AsyncIterator[None]:
        yield
        state.close()

    def handle_error(_: Request, error: Exception) -> JSONResponse:
        return create_error_response(400, state.assets.strip_directories(str(error)))

    # FastAPI's documentation pages load scripts from the network, so they are disabled.
    app = FastAPI(lifespan=close_on_shutdown, openapi_url=None)
    app.state.studio = state
    app.add_middleware(RequestFilterMiddleware, tokens)
    for error_type in (SegueError, OSError, ClientDisconnect):
        app.add_exception_handler(error_type, handle_error)
    app.add_exception_handler(RequestValidationError, _handle_validation_error)
    for routes in (assets, jobs, media, previews):
        app.include_router(routes.router)
    # The Windows registry may map .js to text/plain, which browsers refuse to execute.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


def _handle_validation_error(_: Request, error: Exception) -> JSONResponse:
    assert isinstance(error, RequestValidationError)
    details = error.errors()[0]
    name = next(part for part in reversed(details["loc"]) if isinstance(part, str))
    return create_error_response(400, f"{name} is invalid. {details['msg']}.")
