"""What a pod must leave out on OpenShift, which gives each namespace a range of user and group ids."""

from copy import deepcopy

from hybridrag.values import Json

API_GROUP = "security.openshift.io"
"""Only OpenShift serves it."""
REQUIRED_SCC = "openshift.io/required-scc"
IDS = ("runAsUser", "runAsGroup", "fsGroup")
OFFICIAL_IMAGE = (
    "On OpenShift the official OpenSearch image starts only as uid 1000, which takes the SCC nonroot-v2. "
    "Set spec.opensearch.serviceAccountName and .podAnnotations as in examples/openshift.yaml."
)


def gets_assigned_ids(template: Json) -> bool:
    """Whether OpenShift picks the pod's ids. It does unless `podAnnotations` choose another SCC."""
    return str(template["metadata"].get("annotations", {}).get(REQUIRED_SCC, "restricted")).startswith(
        "restricted"
    )


def without_ids(body: Json) -> Json:
    """Removes the ids from an object's pods, so that OpenShift fills in their user and group."""
    body = deepcopy(body)
    if (template := body.get("spec", {}).get("template")) and gets_assigned_ids(template):
        context = template["spec"]["securityContext"]
        template["spec"]["securityContext"] = {key: value for key, value in context.items() if key not in IDS}
    return body
