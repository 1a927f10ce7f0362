"""Reads token files, and turns what the library would misread into a plain token or data."""

import base64
import json
from contextlib import suppress
from pathlib import Path

from joinwatch.cluster.kubeconfig_options import Entry
from joinwatch.model.value import now

_IDP_CA = "idp-certificate-authority-data"
# As in kubectl, a token this close to its expiry is renewed.
_LAST_SECONDS = 10


def resolved(user: Entry) -> Entry:
    user = dict(user)
    if file := user.pop("tokenFile", None):
        # The file comes first, because it is the one that is rotated.
        try:
            user["token"] = Path(file).read_text("utf-8-sig").strip() or user.get("token")
        except OSError:
            if "token" not in user:
                raise
        if not user["token"]:
            raise OSError(0, "the token file is empty", file)
    if "username" in user:
        user.setdefault("password", "")
    provider = user.get("auth-provider", {})
    if provider.get("name") == "oidc":
        config = dict(provider.get("config") or {})
        token = str(config.pop("id-token", ""))
        if _is_current(token):
            del user["auth-provider"]
            return user | {"token": token}
        if (ca := config.get("idp-certificate-authority")) and not config.get(_IDP_CA):
            config[_IDP_CA] = base64.b64encode(Path(ca).read_bytes()).decode()
        user["auth-provider"] = {"name": "oidc", "config": {"client-secret": ""} | config}
    return user


def _is_current(id_token: str) -> bool:
    with suppress(AttributeError, IndexError, TypeError, ValueError):
        expires = json.loads(base64.urlsafe_b64decode(id_token.split(".")[1] + "==")).get("exp")
        return expires is None or bool(expires > now().timestamp() + _LAST_SECONDS)
    return False
