"""Whom to call over SIP, and as whom."""

import os
import re
from dataclasses import dataclass, field
from importlib.util import find_spec
from ipaddress import ip_address
from typing import Literal, Self

from secondear.records.errors import InputError

Transport = Literal["udp", "tcp", "tls"]

_TRANSPORTS: dict[str, Transport] = {"udp": "udp", "tcp": "tcp", "tls": "tls"}
_USER = r"[\w.+*~!%=-]+"
_URI = re.compile(
    rf"sip:(?P<user>{_USER})@(?P<host>[\w.-]+|\[[\da-f:]+\])(?::(?P<port>\d{{1,5}}))?"
    r"(?P<parameters>(?:;[\w.-]+(?:=[\w.+%-]+)?)*)",
    re.ASCII | re.IGNORECASE,
)


def require_sip() -> None:
    if not find_spec("baresip"):
        raise InputError('SIP is not installed. In a clone of secondear, run: pip install ".[sip]"')


@dataclass(frozen=True, kw_only=True)
class SipAddress:
    uri: str
    host: str
    transport: Transport

    @classmethod
    def parse(cls, given: str) -> Self:
        """No error quotes the address, as it may hold a password."""
        if given.lower().startswith("sips:"):
            raise InputError("--agent: for TLS, write the address as 'sip:USER@HOST;transport=tls'")
        if re.match(r"sip:[^@]*:.*@", given, re.IGNORECASE):
            raise InputError("--agent: take the password out of the SIP address, and set SIP_PASSWORD")
        parts = _URI.fullmatch(given)
        if not parts or not 0 < int(parts["port"] or 5060) < 65536:
            raise InputError(
                "--agent: write a SIP address as sip:USER@HOST, or as 'sip:USER@HOST:PORT;transport=tcp'. "
                "A phone number goes in place of USER, with no spaces or brackets."
            )
        named = re.search(r";transport=([^;]*)", parts["parameters"].lower())
        if not (transport := _TRANSPORTS.get(named[1] if named else "udp")):
            raise InputError("--agent: the transport of a SIP address must be udp, tcp or tls")
        # The library would ask a name server for localhost.
        host = "127.0.0.1" if parts["host"].lower() == "localhost" else parts["host"]
        port = f":{parts['port']}" if parts["port"] else ""
        return cls(
            uri=f"sip:{parts['user']}@{host}{port}{parts['parameters']}", host=host, transport=transport
        )

    @property
    def loopback(self) -> str | None:
        """The address to call from, if the agent is on this machine's loopback."""
        try:
            address = ip_address(self.host.strip("[]"))
        except ValueError:
            return None
        if not address.is_loopback:
            return None
        return "127.0.0.1" if address.version == 4 else "::1"


@dataclass(frozen=True, kw_only=True)
class Identity:
    caller_id: str
    username: str | None
    password: str = field(repr=False)

    @classmethod
    def from_environment(cls) -> Self:
        username = os.environ.get("SIP_USERNAME", "").strip()
        password = os.environ.get("SIP_PASSWORD", "").strip("\r\n")
        caller_id = os.environ.get("SIP_FROM", "").strip() or username.partition("@")[0] or "secondear"
        if bool(username) != bool(password):
            raise InputError("Set both SIP_USERNAME and SIP_PASSWORD in the environment, or neither")
        if re.search(r'["\\\x00-\x1f\x7f]', password):
            raise InputError(
                "The SIP library cannot send a password with a double quote, a backslash or a control "
                "character. Choose another for the account, and set SIP_PASSWORD to it."
            )
        if username and not re.fullmatch(rf"{_USER}(@[\w.-]+)?", username, re.ASCII):
            raise InputError("SIP_USERNAME must be a plain user name, with no spaces, quotes or sip: prefix")
        if not re.fullmatch(_USER, caller_id, re.ASCII):
            raise InputError("SIP_FROM must be a user name or a number with no spaces, such as +15555550100")
        return cls(caller_id=caller_id, username=username or None, password=password)
