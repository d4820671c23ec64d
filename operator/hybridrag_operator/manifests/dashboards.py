"""OpenSearch Dashboards."""

from hybridrag.runtime.config import Config
from hybridrag.values import Json
from hybridrag_operator.manifests import common

PORT = 5601


def service(config: Config) -> Json:
    return common.service(config, "dashboards", PORT)


def deployment(config: Config) -> Json:
    dashboards = config.spec.dashboards
    # The image rewrites its configuration to drop the security plugin, so its root stays writable.
    variables = {
        "OPENSEARCH_HOSTS": f'["{config.opensearch_url}"]',
        "DISABLE_SECURITY_DASHBOARDS_PLUGIN": "true",
    }
    container = {
        "image": dashboards.image,
        "env": common.environment(variables),
        "ports": [{"name": "http", "containerPort": PORT}],
        "resources": common.resources(dashboards, "100m", "512Mi", "1Gi"),
        "readinessProbe": {"httpGet": {"path": "/api/status", "port": PORT}, "timeoutSeconds": 5},
    }
    return common.deployment(config, "dashboards", 1, common.pod(config, "dashboards", dashboards, container))
