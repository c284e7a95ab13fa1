"""A real Gitea on loopback, with an organisation and its people."""

import os
import pwd
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import httpx

from tests.support import toolchains
from tests.support.forges import installed
from tests.support.forges.proxy import wait_for
from tests.support.forges.rig import PEOPLE

ORGANISATION = "acme"
# Low, so that a few items already need paging.
PAGE_CAP = 5
_SCOPES = ["write:repository", "write:issue", "read:user", "read:organization"]
_UNITS = ["repo.code", "repo.issues", "repo.pulls", "repo.actions"]
_SETTINGS = """\
RUN_MODE = prod
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
LOCAL_ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[repository]
ROOT = {folder}/repositories
DEFAULT_BRANCH = main
DEFAULT_REPO_UNITS = repo.code,repo.issues,repo.pulls
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$2$16
[api]
MAX_RESPONSE_ITEMS = {cap}
DEFAULT_PAGING_NUM = {cap}
[webhook]
ALLOWED_HOST_LIST = loopback
[queue]
TYPE = channel
; Under load a channel can lose a pull request, which is then being checked for ever.
[queue.pr_patch_checker]
TYPE = level
[indexer]
ISSUE_INDEXER_TYPE = db
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[actions]
ENABLED = true
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


class GiteaServer:
    """A temporary Gitea process, with a token for each of its users."""

    def __init__(self):
        program = installed.need("gitea")
        self._process = None
        self._deletions = {}
        self._client = httpx.Client(timeout=60, trust_env=False)
        # Gitea refuses to run as root, and another user may not be able to read the checkout or
        # pytest's folders.
        account = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
        self.folder = Path(tempfile.mkdtemp(prefix="gitea-", dir="/tmp"))
        self._launch = {
            "cwd": self.folder,
            # Each hook starts Gitea's program, which is quicker with fewer garbage collections.
            "env": {"PATH": toolchains.PATH, "HOME": str(self.folder), "GOGC": "400"},
            "stdin": subprocess.DEVNULL,
        }
        if account:
            self._launch |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
            program = shutil.copy(program, self.folder)
        self._command = [program, "--config", self.folder / "app.ini"]
        try:
            self._start(account)
            self._populate()
        except BaseException:
            self.stop()
            raise

    def stop(self):
        self._client.close()
        if self._process:
            self._process.kill()
            self._process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def send(self, who, method, path, body=None, **query):
        headers = {"Authorization": f"token {self.tokens[who]}"}
        url = f"{self.url}/api/v1{path}"
        return self._client.request(method, url, json=body, params=query, headers=headers)

    def call(self, who, method, path, body=None, **query):
        response = self.send(who, method, path, body, **query)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        return response.json() if response.content else None

    def listing(self, path, **query):
        found, page = [], 1
        while items := self.call("owner", "GET", path, page=page, **query):
            found += items
            page += 1
        return found

    def _start(self, account):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        settings = self.folder / "app.ini"
        settings.write_text(_SETTINGS.format(folder=self.folder, port=self.port, cap=PAGE_CAP))
        if account:
            for path in (self.folder, settings):
                os.chown(path, account.pw_uid, account.pw_gid)
        with (self.folder / "output").open("wb") as log:
            self._process = subprocess.Popen(
                [*self._command, "web"], stdout=log, stderr=log, **self._launch
            )
        wait_for(self._is_serving, "Gitea to start", seconds=120)

    def _is_serving(self):
        assert self._process.poll() is None, (self.folder / "output").read_text()
        try:
            return self._client.get(f"{self.url}/api/healthz").is_success
        except httpx.TransportError:
            return False

    def _populate(self):
        password = self._password = secrets.token_hex(12)
        create = ["admin", "user", "create", "--admin", "--must-change-password=false"]
        owner = ["--username=owner", "--email=owner@example.com", f"--password={password}"]
        done = subprocess.run(
            [*self._command, *create, *owner], capture_output=True, **self._launch
        )
        assert done.returncode == 0, done.stdout + done.stderr
        self.tokens = {"owner": self.issue_token("owner", ["all"])}
        self.call("owner", "POST", "/orgs", {"username": ORGANISATION})
        for right, names in (("write", PEOPLE), ("read", ["reader"])):
            fields = {
                "name": right,
                "permission": right,
                "includes_all_repositories": True,
                "units_map": dict.fromkeys(_UNITS, right),
            }
            team = self.call("owner", "POST", f"/orgs/{ORGANISATION}/teams", fields)
            for name in names:
                user = {"username": name, "email": f"{name}@example.com", "password": password}
                self.call("owner", "POST", "/admin/users", user | {"must_change_password": False})
                self.call("owner", "PUT", f"/teams/{team['id']}/members/{name}")
                self.tokens[name] = self.issue_token(name)

    def issue_token(self, name, scopes=_SCOPES):
        url, fields = f"{self.url}/api/v1/users/{name}/tokens", {"name": f"t{secrets.token_hex(4)}"}
        login = (name, self._password)
        made = self._client.post(url, json=fields | {"scopes": scopes}, auth=login)
        token = made.raise_for_status().json()
        self._deletions[token["sha1"]] = (f"{url}/{token['id']}", login)
        return token["sha1"]

    def delete_token(self, token):
        url, login = self._deletions.pop(token)
        self._client.delete(url, auth=login).raise_for_status()
