"""Posts as GitHub, GitLab and Standard Webhooks senders sign them."""

import hmac
from datetime import UTC, datetime
from uuid import uuid4

import requests
from standardwebhooks import Webhook


def post(url, body="", headers=None):
    with requests.Session() as http:
        http.trust_env = False
        return http.post(url, body.encode(), headers=headers, timeout=60)


def signed(scheme, secret, body, event="push"):
    """The headers of one delivery."""
    delivery = str(uuid4())
    if scheme == "github":
        digest = hmac.new(secret.encode(), body.encode(), "sha256").hexdigest()
        return {
            "X-Hub-Signature-256": f"sha256={digest}",
            "X-GitHub-Event": event,
            "X-GitHub-Delivery": delivery,
        }
    if scheme == "gitlab":
        return {"X-Gitlab-Token": secret, "Idempotency-Key": delivery}
    now = datetime.now(UTC)
    return {
        "webhook-id": delivery,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret).sign(delivery, now, body),
    }
