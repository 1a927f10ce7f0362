"""`joinwatch notify`, and the notification flags of `joinwatch serve`."""

from pathlib import Path
from typing import Annotated

import typer

from joinwatch.cli.client.commands import DEFAULT_SERVER, CaCert, ServerUrl, connect, print_json
from joinwatch.cli.options import AsJson, ClusterName, flag, token
from joinwatch.model.errors import InvalidInputError
from joinwatch.model.notifications import SECRET_VARIABLE, SLACK_VARIABLE
from joinwatch.model.settings import NotificationSettings
from joinwatch.model.text import printable

app = typer.Typer(help="Work with notifications.", no_args_is_help=True)

Alertmanagers = Annotated[
    list[str] | None, flag("alertmanager", "Send alerts to this Alertmanager's URL; repeatable.")
]
Webhook = Annotated[
    str, flag("webhook", f"Send alerts and the audit history here, signed with {SECRET_VARIABLE}.")
]
Ca = Annotated[Path | None, flag("notify-ca", "Also trust this CA for notifications (PEM).")]


def notification_settings(
    alertmanagers: list[str] | None, webhook: str, ca: Path | None
) -> NotificationSettings:
    return NotificationSettings(
        alertmanagers=tuple(alertmanagers or ()),
        slack_webhook=token(SLACK_VARIABLE),
        webhook=webhook,
        webhook_secret=token(SECRET_VARIABLE),
        ca=ca,
    )


@app.command("test")
def send_test(
    server: ServerUrl = DEFAULT_SERVER,
    cluster: ClusterName = None,
    ca_cert: CaCert = None,
    as_json: AsJson = False,
) -> None:
    """Have a running server send a test message to each target. Exits 1 if one fails."""
    answer = connect(server, cluster, ca_cert).send_test_message()
    if not answer["targets"]:
        raise InvalidInputError(
            f"the server has no target; start it with --alertmanager, --webhook or {SLACK_VARIABLE}"
        )
    if as_json:
        print_json(answer)
    else:
        for each in answer["targets"]:
            result = "delivered" if each["delivered"] else f"not delivered: {each['error']}"
            print(printable(f"{each['target']}: {result}"))
        if not answer["dashboard"]:
            print("Messages have no link. Start the server with --external-url to give them one.")
    if not all(each["delivered"] for each in answer["targets"]):
        raise typer.Exit(1)
