"""Debian's baresip and Kamailio, on loopback. Neither is given a name to look up, nor a STUN server."""

import os
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress

import numpy as np
import pytest
import soundfile

from tests.server import eventually

PASSWORD = "open sesame;7"

_BARESIP = """
net_interface 127.0.0.1
sip_listen 127.0.0.1:{port}
call_max_calls {most_calls}
audio_source aufile,{folder}/says.wav
audio_player aubridge,nowhere
audio_alert aubridge,nowhere
audio_path {folder}
module_path /usr/lib/baresip/modules
module g711.so
module aufile.so
module aubridge.so
module_tmp account.so
module_app menu.so
"""
_ACCOUNTS = """
<sip:agent@127.0.0.1>;regint=0;answermode=auto;audio_codecs=PCMU
<sip:alaw@127.0.0.1>;regint=0;answermode=auto;audio_codecs=PCMA
<sip:away@127.0.0.1>;regint=0;answermode=manual
"""
_KAMAILIO = r"""#!KAMAILIO
children=1
tcp_children=1
auto_aliases=no
dns=no
rev_dns=no
use_dns_cache=off
enable_tls=yes
listen=udp:127.0.0.1:{port}
listen=tcp:127.0.0.1:{port}
listen=tls:127.0.0.1:{tls_port}
{modules}
modparam("tls", "certificate", "{folder}/certificate.pem")
modparam("tls", "private_key", "{folder}/key.pem")
modparam("tls", "tls_method", "TLSv1.2+")
request_route {{
    if (has_totag()) {{
        if ($tU == "mute") {{ if (method == "BYE") sl_send_reply("200", "OK"); exit; }}
        if (loose_route()) t_relay(); else t_check_trans();
        exit;
    }}
    if ($rU == "mute") {{
        append_to_reply("Contact: <sip:mute@127.0.0.1:{port}>\r\n");
        set_reply_body("{sdp}", "application/sdp");
        sl_send_reply("200", "OK");
        exit;
    }}
    if (!pv_proxy_authenticate("clinic", "{password}", "0") || $au != "tester") {{
        proxy_challenge("clinic", "1");
        exit;
    }}
    consume_credentials();
    record_route();
    $ru = "sip:" + $rU + "@127.0.0.1:{agent_port}";
    t_relay();
}}
"""
_SDP = r"v=0\r\no=- 1 1 IN IP4 127.0.0.1\r\ns=-\r\nc=IN IP4 127.0.0.1\r\nt=0 0\r\nm=audio {} RTP/AVP 0\r\n"


def _free_ports():
    """A port that is free for UDP and TCP, as is the next, which takes TLS."""
    while True:
        with (
            suppress(OSError),
            socket.create_server(("127.0.0.1", 0)) as tcp,
            socket.create_server(("127.0.0.1", tcp.getsockname()[1] + 1)),
            socket.socket(type=socket.SOCK_DGRAM) as udp,
        ):
            udp.bind(tcp.getsockname())
            return tcp.getsockname()[1]


def _program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") or pytest.skip(
        f"{name} is not installed"
    )


@contextmanager
def _running(words, log):
    with (
        log.open("w") as file,
        subprocess.Popen(
            words, stdin=subprocess.DEVNULL, stdout=file, stderr=file, start_new_session=True
        ) as process,
    ):
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def baresip(folder, seconds=60, most_calls=8, level=0.3):
    """Yields its port and its log. It plays a tone of 440 Hz, and hangs up when that ends."""
    words = ["stdbuf", "-oL", _program("baresip"), "-4", "-v", "-s", "-f", folder]
    folder.mkdir()
    port, log = _free_ports(), folder / "log"
    tone = level * np.sin(2 * np.pi * 440 * np.arange(round(8000 * seconds)) / 8000)
    soundfile.write(folder / "says.wav", tone, 8000, "PCM_16")
    (folder / "config").write_text(_BARESIP.format(port=port, folder=folder, most_calls=most_calls))
    (folder / "accounts").write_text(_ACCOUNTS)
    with _running(words, log) as process:
        eventually(lambda: "baresip is ready" in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        yield port, log


@contextmanager
def kamailio(folder, agent_port):
    """Yields its port. It passes calls on for a password, but answers `mute` itself, with no audio."""
    words = [_program("kamailio"), "-DD", "-E", "-f", folder / "config", "-Y", folder, "-w", folder]
    folder.mkdir()
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
    files = ["-keyout", "key.pem", "-out", "certificate.pem"]
    subprocess.run(
        [_program("openssl"), *request.split(), *files], cwd=folder, check=True, capture_output=True
    )
    port = _free_ports()
    modules = ("tls", "tm", "sl", "rr", "pv", "textops", "siputils", "auth")

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port + 1)) == 0

    with socket.socket(type=socket.SOCK_DGRAM) as rtp, socket.socket(type=socket.SOCK_DGRAM) as rtcp:
        rtp.bind(("127.0.0.1", 0))
        rtcp.bind(("127.0.0.1", 0))
        config = _KAMAILIO.format(
            port=port,
            tls_port=port + 1,
            agent_port=agent_port,
            folder=folder,
            password=PASSWORD,
            modules="\n".join(f'loadmodule "{name}.so"' for name in modules),
            sdp=_SDP.format(rtp.getsockname()[1]) + rf"a=rtcp:{rtcp.getsockname()[1]}\r\n",
        )
        (folder / "config").write_text(config)
        with _running(words, folder / "log") as process:
            eventually(lambda: is_listening() or process.poll() is not None)
            assert process.poll() is None, (folder / "log").read_text()
            yield port
