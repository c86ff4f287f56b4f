"""Charts to share, and servers on loopback to share them through."""

import base64
import contextlib
import datetime
import functools
import http.server
import io
import ipaddress
import json
import re
import subprocess
import tarfile
import threading
import time
import urllib.parse

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, utils

from talm_py.yamltree import edit, reader, writer
from tests import harness, judges

USER, PASSWORD = "ops", "correct-horse"
BASIC = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
HTPASSWD = f"{USER}:$2b$04$vyScOgO20fydAmKeGek5eORIHBB034r3jiCIcJR03kwG/Q7ej/voC\n"
LOGIN = ("--username", USER, "--password", PASSWORD)


def addon(folder, version="1.0.0", **chart):
    """An add-on that sets a sysctl of its name to its version."""
    made = harness.Project(folder)
    made.write(
        "Chart.yaml", writer.dump_data({"apiVersion": "v2", "name": folder.name, "version": version} | chart)
    )
    made.write("patches/cluster/mark.yaml", f'machine: {{sysctls: {{{folder.name}: "{version}"}}}}\n')
    return made


def ask(project, *entries):
    project.write(
        "Chart.yaml", edit.set_value(project.read("Chart.yaml"), "c", ("dependencies",), list(entries))
    )


def chart_of(project):
    return reader.load_data(project.read("Chart.yaml"), "Chart.yaml")


def locked(project):
    entries = reader.load_data(project.read("Chart.lock"), "lock")["dependencies"]
    return {each["folder"]: each["version"] for each in entries}


def package(chart, out):
    return out / chart.ok("package", ".", "-d", out).out.strip()


def names_in(path):
    with tarfile.open(path) as archive:
        return sorted(name.partition("/")[2] for name in archive.getnames())


def tar(path, entries):
    """An archive as another program might write it. An entry is bytes, or the target of a link."""
    with tarfile.open(path, "w:gz", compresslevel=1) as archive:
        for name, data in entries:
            entry = tarfile.TarInfo(name)
            if isinstance(data, str):
                entry.type, entry.linkname, data = tarfile.SYMTYPE, data, b""
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return path


def helm(*arguments, cwd=None):
    command = [judges.program("helm"), *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


class Files(http.server.SimpleHTTPRequestHandler):
    """Serves a folder, and notes each request's credentials. The server's `answer` may step in."""

    def do_GET(self):
        self.server.seen.append(self.headers["Authorization"])
        if self.server.private and self.headers["Authorization"] != f"Basic {BASIC}":
            self.send_error(401)
        elif not self.server.answer(self):
            super().do_GET()

    def reply(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
        return True

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serve(folder):
    folder.mkdir(exist_ok=True)
    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(Files, directory=folder)
    ) as server:
        server.folder, server.url = folder, f"http://127.0.0.1:{server.server_port}"
        server.seen, server.private, server.answer = [], False, lambda request: False
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextlib.contextmanager
def registry(folder, auth=None, tls=None):
    """Run the real registry, and give its host."""
    program = judges.program("docker-registry")
    folder.mkdir(exist_ok=True)
    config = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(folder / "data")}},
        "http": {"addr": "127.0.0.1:0"} | ({"tls": tls} if tls else {}),
    }
    (folder / "config.yml").write_text(json.dumps(config | ({"auth": auth} if auth else {})))
    log = folder / "log"
    with (
        log.open("w") as file,
        subprocess.Popen([program, "serve", folder / "config.yml"], stdout=file, stderr=file) as process,
    ):
        try:
            while not (match := re.search(r"listening on (127\.0\.0\.1:\d+)", log.read_text())):
                assert process.poll() is None, log.read_text()
                time.sleep(0.01)
            yield match[1]
        finally:
            process.kill()


def certificate(folder):
    """Write a self-signed certificate for loopback, and give its key and the registry's `tls` settings."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=registry"), datetime.timedelta(days=1)
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False
        )
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), True)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    (folder / "cert.pem").write_bytes(signed.public_bytes(pem))
    (folder / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return key, {"certificate": str(folder / "cert.pem"), "key": str(folder / "key.pem")}


def issue_tokens(key, certificate_pem):
    """Answer as a public registry's token service does: anyone may pull, and only the scope that was asked for."""

    def encode(data):
        return (
            base64.urlsafe_b64encode(data if isinstance(data, bytes) else json.dumps(data).encode())
            .decode()
            .rstrip("=")
        )

    def answer(request):
        _, name, actions = urllib.parse.parse_qs(request.path.partition("?")[2])["scope"][0].split(":")
        granted = actions.split(",") if request.headers["Authorization"] == f"Basic {BASIC}" else ["pull"]
        access = [{"type": "repository", "name": name, "actions": granted}]
        head = {"alg": "ES256", "typ": "JWT", "x5c": ["".join(certificate_pem.splitlines()[1:-1])]}
        claims = {"iss": "test", "aud": "test", "exp": int(time.time()) + 600, "access": access}
        signed = f"{encode(head)}.{encode(claims)}"
        numbers = utils.decode_dss_signature(key.sign(signed.encode(), ec.ECDSA(hashes.SHA256())))
        token = f"{signed}.{encode(b''.join(each.to_bytes(32) for each in numbers))}"
        return request.reply(200, json.dumps({"token": token}).encode())

    return answer
