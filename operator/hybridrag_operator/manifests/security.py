"""What the managed OpenSearch's pods need for the security plugin: its settings and its files."""

import yaml

from hybridrag.runtime.config import Config
from hybridrag.values import Json
from hybridrag_operator.api.resource import Names
from hybridrag_operator.manifests import common, dashboards

HOME = "/usr/share/opensearch"
PLUGIN = "opensearch-security"
PLUGIN_CHECK = "security-plugin"
"""The container that fails if the image lacks it. OpenSearch itself would only name an unknown setting."""
LAYERS = ("http", "transport")
"""Each has a Secret with its certificate. The certificate's common name is the layer's."""
ADMIN = "admin"

_LAYER_SETTINGS = {
    "pemcert_filepath": "{layer}/tls.crt",
    "pemkey_filepath": "{layer}/tls.key",
    # Only the operator's CA vouches for a node or an administrator, whoever else signs for HTTP.
    "pemtrustedcas_filepath": "transport/ca.crt",
    # Otherwise a certificate from a new CA would be refused until a restart.
    "enforce_cert_reload_dn_verification": "false",
}
SETTINGS = {
    **{
        f"plugins.security.ssl.{layer}.{name}": value.format(layer=layer)
        for layer in LAYERS
        for name, value in _LAYER_SETTINGS.items()
    },
    "plugins.security.ssl.http.enabled": "true",
    "plugins.security.ssl.certificates_hot_reload.enabled": "true",
    "plugins.security.allow_default_init_securityindex": "true",
    "plugins.security.nodes_dn": "CN=transport",
    "plugins.security.authcz.admin_dn": f"CN={ADMIN}",
    # Nodes call each other by their pods' addresses, which no certificate can name in advance.
    "transport.ssl.enforce_hostname_verification": "false",
}


def first_files() -> dict[str, str]:
    """What a new cluster reads once. It has no users: the operator adds them, with its admin certificate."""
    passwords = {
        "http_enabled": True,
        "order": 0,
        "http_authenticator": {"type": "basic", "challenge": True},
        "authentication_backend": {"type": "intern"},
    }
    boards = {"multitenancy_enabled": False, "server_username": dashboards.LOGIN}
    contents: dict[str, Json] = {
        "config": {"config": {"dynamic": {"authc": {"passwords": passwords}, "kibana": boards}}},
        **{name: {} for name in ("internal_users", "roles", "roles_mapping", "action_groups", "tenants")},
    }
    return {
        f"{name}.yml": yaml.safe_dump(
            {"_meta": {"type": name.replace("_", ""), "config_version": 2}} | content
        )
        for name, content in contents.items()
    }


def certificate_secret(config: Config, layer: str) -> str:
    return Names(config.name).of(f"opensearch-{layer}")


def files(config: Config) -> Json:
    return common.manifest(
        config, "ConfigMap", "opensearch", Names(config.name).of(PLUGIN), data=first_files()
    )


def published_cas(config: Config, bundle: str) -> Json:
    ca = config.opensearch_ca
    return common.manifest(config, "ConfigMap", "opensearch", ca.name, data={ca.key: bundle})


def mount_files(config: Config, template: Json) -> None:
    for layer in LAYERS:
        secret = {"secretName": certificate_secret(config, layer), "defaultMode": 0o440}
        common.mount(template, layer, f"{HOME}/config/{layer}", {"secret": secret})
    # Over the whole folder, since the image's own has users with published passwords.
    first = {"configMap": {"name": Names(config.name).of(PLUGIN)}}
    common.mount(template, "security", f"{HOME}/config/{PLUGIN}", first)


def is_on_in(pod: Json) -> bool:
    return any(first["name"] == PLUGIN_CHECK for first in pod.get("spec", {}).get("initContainers", ()))


def lacks_plugin(pod: Json) -> bool:
    return any(
        container["name"] == PLUGIN_CHECK and state.get("terminated", {}).get("exitCode") == 1
        for container in pod.get("status", {}).get("initContainerStatuses", ())
        for state in (container["state"], container.get("lastState", {}))
    )


def no_plugin(image: str) -> str:
    return (
        f"The image {image} lacks the plugin {PLUGIN}, which TLS and logins need. "
        "Set spec.opensearch.image to an image that has it, such as the official one, "
        "or set spec.opensearch.security.enabled: false to run with no login."
    )
