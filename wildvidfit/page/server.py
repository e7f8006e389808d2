"""Serving the page to this machine alone."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from wildvidfit.errors import WildVidFitError
from wildvidfit.page.studio import Studio
from wildvidfit.pipeline import WildVidFit

HOST = "127.0.0.1"
MAX_UPLOAD = "2gb"


@contextmanager
def serving(tool: WildVidFit, port: int, max_upload: str = MAX_UPLOAD) -> Iterator[str]:
    """Gives the page's address. Only a new folder of uploads and results is served, and it is removed at the exit."""
    with TemporaryDirectory(prefix="wildvidfit-", ignore_cleanup_errors=True) as folder:
        os.environ.update(GRADIO_TEMP_DIR=folder, GRADIO_ANALYTICS_ENABLED="False", GRADIO_ALLOWED_PATHS="")
        from starlette.middleware import Middleware
        from starlette.middleware.trustedhost import TrustedHostMiddleware

        from wildvidfit.page.layout import STYLE, Page

        page = Page(Studio(tool, Path(folder)), Path(folder))
        # Another site could otherwise reach the page, through a name of its own that points at this machine.
        own_names = Middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"])
        try:
            _, address, _ = page.blocks.launch(
                server_name=HOST,
                server_port=port,
                share=False,
                max_file_size=max_upload,
                app_kwargs={"middleware": [own_names]},
                css=STYLE,
                footer_links=[],
                run_history=False,
                enable_monitoring=False,
                mcp_server=False,
                ssr_mode=False,
                prevent_thread_lock=True,
                quiet=True,
            )
        except OSError as error:
            raise WildVidFitError(f"Port {port} is in use. Choose another with --port.") from error
        try:
            yield address
        finally:
            page.cancel_all()
            page.blocks.close(verbose=False)
