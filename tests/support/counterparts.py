"""Real servers on loopback: an OpenID provider, JupyterHub and nginx. See `.ci/counterparts`."""

import json
import os
import re
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from tests.support.portal import until

FOLDER = Path(__file__).parents[2] / ".venv/counterparts"


def installed(path):
    if not (FOLDER / path).exists():
        pytest.skip(f"{Path(path).name} is not installed; run .ci/counterparts")
    return FOLDER / path


@contextmanager
def reserved_port():
    """For a server that cannot take port 0, or that others must be told of before it starts.

    Linux gives a bound port to nobody who asks for a free one. While nothing listens here, a server
    that names the port and sets SO_REUSEADDR, as all of these do, can still have it.
    """
    with socket.socket() as held:
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def _listens(port):
    socket.create_connection(("127.0.0.1", port)).close()
    return True


@contextmanager
def _started(arguments, log, ready, **options):
    """Yields what `ready` gives once that is true. Ends the process and all that it started."""
    with log.open("w") as output:
        process = psutil.Popen(arguments, stdout=output, stderr=subprocess.STDOUT, **options)

    def is_ready():
        assert process.poll() is None, log.read_text()
        with suppress(OSError):
            return ready()

    try:
        yield until(is_ready, 240)
    finally:
        family = [process, *process.children(recursive=True)] if process.poll() is None else []
        for end in (psutil.Process.terminate, psutil.Process.kill):
            for each in family:
                with suppress(psutil.NoSuchProcess):
                    end(each)
            family = psutil.wait_procs(family, 10)[1]


def oidc_provider(folder, **client):
    """Yields its issuer."""
    installed("node_modules/oidc-provider")
    script, log = Path(__file__).with_name("oidc_provider.mjs").read_text(), folder / "oidc.log"
    return _started(
        ["node", "--input-type=module", "--eval", script],
        log,
        lambda: "".join(re.findall(r"^issuer (\S+)\n", log.read_text(), re.M)),
        cwd=FOLDER,
        env=os.environ | {"CLIENT": json.dumps(client)},
    )


@contextmanager
def jupyterhub(folder, ports, service, **settings):
    """At /jupyter on the first of three ports. Any password works, and eve has no access."""
    program, proxy = installed("hub/bin/jupyterhub"), "node_modules/.bin/configurable-http-proxy"
    role = {
        "name": "course",
        "scopes": [f"access:services!service={service['name']}"],
        "users": ["ana", "stranger"],
    }
    config = {
        "JupyterHub": {
            "bind_url": f"http://127.0.0.1:{ports[0]}/jupyter/",
            "hub_bind_url": f"http://127.0.0.1:{ports[1]}",
            "authenticator_class": "dummy",
            "services": [service],
            "load_roles": [role],
            **settings,
        },
        "Authenticator": {"allow_all": True, "admin_users": ["stranger"]},
        "ConfigurableHTTPProxy": {
            "should_start": False,  # the hub would give it only ten seconds to start
            "auth_token": "for-the-proxy",
            "api_url": f"http://127.0.0.1:{ports[2]}",
        },
    }
    (folder / "hub.json").write_text(json.dumps(config))
    addresses = f"--ip 127.0.0.1 --port {ports[0]} --api-ip 127.0.0.1 --api-port {ports[2]}"
    addresses += " --host-routing" * ("subdomain_host" in settings)
    with (
        _started(
            [installed(proxy), *addresses.split()],
            folder / "proxy.log",
            lambda: _listens(ports[0]) and _listens(ports[2]),
            env=os.environ | {"CONFIGPROXY_AUTH_TOKEN": "for-the-proxy"},
        ),
        _started(
            [program, "-f", "hub.json"],
            folder / "hub.log",
            lambda: "JupyterHub is now running" in (folder / "hub.log").read_text(),
            cwd=folder,
        ),
    ):
        yield


def nginx(folder, servers, port):
    """`servers` is what goes inside `http`."""
    program = installed("nginx/usr/sbin/nginx")
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/nginx.pid; events {{}}\n"
        f"http {{ access_log off; {scratch}\n{servers}\n}}"
    )
    return _started(
        [program, "-e", "stderr", "-p", folder, "-c", folder / "nginx.conf"],
        folder / "nginx.log",
        lambda: _listens(port),
    )
