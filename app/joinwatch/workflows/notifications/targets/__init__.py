"""One file for each kind of target."""

import ssl
from pathlib import Path

from joinwatch.model.errors import InvalidInputError
from joinwatch.model.settings import NotificationSettings
from joinwatch.workflows.notifications.target import Target
from joinwatch.workflows.notifications.targets import alertmanager, slack, webhook

KINDS = (alertmanager.configured, slack.configured, webhook.configured)


def configured_targets(settings: NotificationSettings) -> list[Target]:
    """Refuses what is wrong with the settings, and contacts nothing."""
    tls = _trusting(settings.ca) if settings.ca else None
    return [target for configured in KINDS for target in configured(settings, tls)]


def _trusting(ca: Path) -> ssl.SSLContext:
    context = ssl.create_default_context()
    try:
        context.load_verify_locations(ca)
    except OSError as error:
        why = "it holds no certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise InvalidInputError(f"cannot use --notify-ca {ca}: {why}") from None
    return context
