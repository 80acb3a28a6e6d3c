"""Running the explorer's server. Importing this module does not need the `explorer` extra."""

import secrets
import socket
import tempfile
import threading
import time
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from permutext.errors import SettingError, check_range, import_extra
from permutext.transforms.config import SpaceOptions

if TYPE_CHECKING:
    from permutext.corpus.reader import CorpusSource
    from permutext.training.groups import NamedSources


def explore(
    models: NamedSources,
    *,
    corpus: CorpusSource | None = None,
    port: int = 0,
    browser: bool = True,
    **options: Unpack[SpaceOptions],
) -> None:
    """Serve the explorer on loopback until interrupted, and print its address.

    Args:
        models: A model, Space, DocumentIndex or path; a list or dict of them; or a directory of
            `save_models`.
        corpus: Text that can be read more than once. It adds each word's senses, shared contexts
            and occurrences.
        port: The port to listen on; 0 takes any free one.
        browser: Whether to open the page in the default browser.
        **options: As for `Model.space`.

    Raises:
        MissingExtraError: The `explorer` extra is not installed.
        SettingError: `port` is in use, or `models` is empty.
        ModelError: A model cannot be opened.
    """
    uvicorn = import_extra("uvicorn", "explorer")
    import_extra("starlette", "explorer")
    from permutext.explorer.handlers import RequestHandlers
    from permutext.explorer.server import HOST, create_application

    try:
        listener = socket.create_server((HOST, check_range("port", port, 0, 65535)))
    except OSError as error:
        raise SettingError(f"Cannot use port {port} ({error.strerror}). Choose another.") from None
    with listener, tempfile.TemporaryDirectory() as private_directory:
        token = secrets.token_urlsafe(32)
        application = create_application(RequestHandlers(models, corpus, **options), token)
        server = uvicorn.Server(
            uvicorn.Config(
                application, log_config=None, access_log=False, lifespan="off", ws="none"
            )
        )
        # On a thread of its own, the server also runs in a notebook, which has an event loop.
        server_thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        address = f"http://{HOST}:{listener.getsockname()[1]}/?token={token}"
        with suppress(KeyboardInterrupt):
            server_thread.start()
            print(f"Exploring at {address} (Ctrl-C stops it)", flush=True)
            if browser:
                _open_browser(address, Path(private_directory))
            while server_thread.is_alive():
                time.sleep(0.2)
        server.should_exit = True
        server_thread.join(2)


def _open_browser(address: str, private_directory: Path) -> None:
    """Open `address` through a redirect, since other accounts can read a process's arguments."""
    redirect = private_directory / "permutext.html"
    redirect.write_text(f'<meta http-equiv="refresh" content="0;url={address}">', encoding="utf-8")
    webbrowser.open(redirect.as_uri())
