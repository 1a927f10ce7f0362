"""`use_generated_client.py URL UID`: test_generated_client.py runs this beside the client."""

import inspect
import json
import os
import sys

import joinwatch_client as client


def operations(connection):
    for name in dir(client):
        if name.endswith("Api"):
            for method, call in inspect.getmembers(getattr(client, name)(connection)):
                if hasattr(getattr(client, name), f"{method}_with_http_info"):
                    yield method, call


def main(url, uid):
    settings = client.Configuration(host=url, access_token=os.environ["TOKEN"])
    api = dict(operations(client.ApiClient(settings)))
    cluster = api["list_clusters"]().items[0].name
    csr = api["get_csr"](cluster=cluster, uid=uid)
    seen = {"read": [], "failed": {}}
    try:
        api["approve_csr"](cluster=cluster, uid=uid)
    except client.ApiException as refusal:
        seen["refusal"] = refusal.status, refusal.data.outcome
    body = client.DecisionBody(reason="Reinstalled.", audit_digest=csr.audit_digest)
    seen["outcome"] = api["approve_csr"](cluster=cluster, uid=uid, decision_body=body).outcome

    known = {"cluster": cluster, "uid": uid, "name": csr.node, "seq": 1}
    for name, call in api.items():
        if name.startswith(("get_", "list_", "export_")):
            needed = [
                p for p in inspect.signature(call).parameters.values() if p.default is p.empty
            ]
            try:
                call(**{each.name: known[each.name] for each in needed})
                seen["read"].append(name)
            except Exception as error:
                seen["failed"][name] = repr(error)[:600]
    print(json.dumps(seen))


if __name__ == "__main__":
    main(*sys.argv[1:])
