"""The explorer's web application: static files, and a JSON API behind an access token."""

import inspect
import json
import re
import secrets
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from permutext.errors import PermutextError, UnknownWordError
from permutext.explorer.handlers import JsonObject, RequestHandlers

HOST = "127.0.0.1"
MAX_BODY_BYTES = 256_000
MAX_QUERY_LENGTH = 1_000  # Characters in any field but a pasted list.
LIST_FIELDS = ("rows", "columns")
QUERY_FIELDS = ("word", "phrase")

_STATIC_DIRECTORY = Path(__file__).parent / "static"
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def create_application(handlers: RequestHandlers, token: str) -> Starlette:
    """Create the ASGI application. Requests under `/api/` need `token` as their bearer token."""
    handler_lock = threading.Lock()  # Models fill their caches while they handle a request.
    files = {path.name: path for path in _STATIC_DIRECTORY.iterdir() if path.suffix in _MEDIA_TYPES}

    async def require_token(request: Request, call_next: RequestResponseEndpoint) -> Response:
        provided = request.headers.get("authorization", "").removeprefix("Bearer ")
        is_authorized = secrets.compare_digest(provided.encode(), token.encode())
        if is_authorized or not request.scope["path"].startswith("/api/"):
            return await call_next(request)
        return _create_error_response(
            403,
            "The access token is missing or belongs to an earlier run. "
            "Open the full address that permutext explore printed.",
        )

    async def serve_file(request: Request) -> Response:
        if not (path := files.get(request.path_params.get("name", "index.html"))):
            raise HTTPException(404)
        return Response(path.read_bytes(), headers=_HEADERS, media_type=_MEDIA_TYPES[path.suffix])

    def call_handler(handler: Callable[..., object], arguments: JsonObject) -> Response:
        try:
            with handler_lock:
                return JSONResponse(handler(**arguments), headers=_HEADERS)
        except UnknownWordError as error:
            message = str(UnknownWordError(error.word, (), error.reason))
            return _create_error_response(422, message, _build_corrections(error, arguments))
        except PermutextError as error:
            return _create_error_response(422, str(error))

    async def serve_api(request: Request) -> Response:
        if not (handler := handlers.routes.get(request.path_params["name"])):
            raise HTTPException(404)
        arguments = _parse_arguments(await _read_body(request), handler)
        return await run_in_threadpool(call_handler, handler, arguments)

    async def handle_http_error(request: Request, error: Exception) -> Response:
        assert isinstance(error, HTTPException)
        return _create_error_response(error.status_code, error.detail)

    return Starlette(
        routes=[
            Route("/", serve_file),
            Route("/{name}", serve_file),
            Route("/api/{name}", serve_api, methods=["POST"]),
        ],
        middleware=[
            Middleware(TrustedHostMiddleware, [HOST, "localhost"], www_redirect=False),
            Middleware(BaseHTTPMiddleware, dispatch=require_token),
        ],
        exception_handlers={HTTPException: handle_http_error},
    )


def _create_error_response(
    status: int, message: str, corrections: Sequence[JsonObject] = ()
) -> Response:
    return JSONResponse({"error": message, "corrections": corrections}, status, _HEADERS)


def _build_corrections(error: UnknownWordError, arguments: JsonObject) -> list[JsonObject]:
    """For each suggestion, return the query with the unknown word replaced by it."""
    unknown_word = re.compile(rf"(?<!\w){re.escape(error.word)}(?!\w)", re.IGNORECASE)
    corrections: list[JsonObject] = []
    for field in arguments.keys() & QUERY_FIELDS:
        parts = unknown_word.split(str(arguments[field]))
        for suggestion in error.suggestions:
            query = suggestion.join(parts) if len(parts) > 1 else suggestion
            corrections.append({"label": suggestion, "changes": {field: query}})
    return corrections


async def _read_body(request: Request) -> bytes:
    if request.headers.get("content-type", "").partition(";")[0] != "application/json":
        raise HTTPException(415, "The request's content type must be application/json.")
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise HTTPException(413, f"A request can have at most {MAX_BODY_BYTES:,} bytes.")
    return body


def _parse_arguments(body: bytes, handler: Callable[..., object]) -> JsonObject:
    """Parse a request's fields, which must be exactly the typed parameters of `handler`."""
    parameters = inspect.signature(handler).parameters
    expected_types = {name: parameter.annotation for name, parameter in parameters.items()}
    try:
        fields = json.loads(body)
        json.dumps(fields, ensure_ascii=False).encode()  # Rejects a lone surrogate.
    except ValueError, RecursionError:
        raise HTTPException(400, "The request is not valid JSON.") from None
    if not isinstance(fields, dict) or {k: type(v) for k, v in fields.items()} != expected_types:
        raise HTTPException(400, f"The request must have the fields: {', '.join(expected_types)}.")
    if any(len(str(fields[name])) > MAX_QUERY_LENGTH for name in fields.keys() - LIST_FIELDS):
        raise HTTPException(413, f"A query can have at most {MAX_QUERY_LENGTH:,} characters.")
    return fields
