"""A real SMTP server on loopback that demands TLS and a password, for mail_test.go.

It keeps what it accepts in a Maildir, and refuses addresses that start with "gone".
"""

import argparse
import signal
import site
import ssl
import subprocess
import sys
from pathlib import Path
from typing import Any

from lab.install import cache, ensure

AIOSMTPD = "aiosmtpd==1.4.6"


def serve(port: int, security: str, folder: Path) -> None:
    """Serves until it is killed. The folder holds cert.pem, key.pem and password.

    While it holds a file such as refuse-PLAIN, that way of logging in is still offered, but fails.
    """
    from aiosmtpd.controller import Controller
    from aiosmtpd.handlers import Mailbox
    from aiosmtpd.smtp import AuthResult

    class Recipients(Mailbox):
        async def handle_RCPT(self, _server: Any, _session: Any, envelope: Any, address: str, _options: Any) -> str:
            if address.startswith("gone"):
                return "550 5.1.1 No such user"
            envelope.rcpt_tos.append(address)
            return "250 OK"

    def authenticate(_server: Any, _session: Any, _envelope: Any, mechanism: str, login: Any) -> AuthResult:
        refused = (folder / f"refuse-{mechanism}").exists()
        return AuthResult(success=not refused and login.password == (folder / "password").read_bytes(), handled=False)

    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    # aiosmtpd does not count a connection that began with TLS as one that has it.
    options: dict[str, Any] = (
        {"ssl_context": tls, "auth_require_tls": False}
        if security == "tls"
        else {"tls_context": tls, "require_starttls": True}
    )
    handler = Recipients(folder / "maildir")
    Controller(handler, "127.0.0.1", port, authenticator=authenticate, auth_required=True, **options).start()
    print("ready", flush=True)
    signal.pause()


def _fetch(folder: Path) -> None:
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "--target", folder, AIOSMTPD], check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("port", type=int)
    parser.add_argument("security", choices=["starttls", "tls"])
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    site.addsitedir(str(ensure(cache() / AIOSMTPD.replace("==", "-"), _fetch)))
    serve(arguments.port, arguments.security, arguments.folder)
