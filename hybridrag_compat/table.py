"""Where each released name is now."""

MOVED_MODULES: dict[str, list[str]] = {
    "hybridrag.chat": [
        "hybridrag.models.chat",
        "hybridrag.models.dialects",
        "hybridrag.engines.pipelines.connector",
    ],
    "hybridrag.client": ["hybridrag.api.client"],
    "hybridrag.collection": [
        "hybridrag.api.collection",
        "hybridrag.search.request",
        "hybridrag.index.reader",
        "hybridrag.index.stored",
    ],
    "hybridrag.config": ["hybridrag.runtime.config", "hybridrag.runtime.secrets"],
    "hybridrag.endpoints": ["hybridrag.models.endpoints", "hybridrag.models.addresses"],
    "hybridrag.engines.fusion": ["hybridrag.engines.direct.fusion"],
    "hybridrag.layout": [
        "hybridrag.index.layout",
        "hybridrag.engines.pipelines.definitions",
        "hybridrag.engines.registry",
        "hybridrag.values",
    ],
    "hybridrag.logs": ["hybridrag.runtime.logs"],
    "hybridrag.ml": ["hybridrag.engines.pipelines.ml_commons"],
    "hybridrag.network": ["hybridrag.runtime.network"],
    "hybridrag.packing": ["hybridrag.models.packing"],
    "hybridrag.pipelines": ["hybridrag.engines.pipelines.definitions"],
    "hybridrag.queries": [
        "hybridrag.search.queries",
        "hybridrag.search.passages",
        "hybridrag_compat.queries",
    ],
    "hybridrag.receipts": ["hybridrag.sync.receipts"],
    "hybridrag.sync.export": ["hybridrag.backup.export"],
    "hybridrag.sync.git": ["hybridrag.sources.git.repository"],
    "hybridrag.sync.git_access": ["hybridrag.sources.git.access"],
    "hybridrag.sync.urls": ["hybridrag.sources.urls"],
    "hybridrag.writer": ["hybridrag.index.writer"],
    "hybridrag_operator.crd": ["hybridrag_operator.api.crd"],
    "hybridrag_operator.findings": ["hybridrag_operator.observation.findings"],
    "hybridrag_operator.handlers": ["hybridrag_operator.process.handlers"],
    "hybridrag_operator.index_changes": ["hybridrag_operator.steps.index.changes"],
    "hybridrag_operator.indexes": ["hybridrag_operator.observation.catalogue"],
    "hybridrag_operator.ladder": ["hybridrag_operator.reconcile.ladder"],
    "hybridrag_operator.lease": ["hybridrag_operator.process.lease"],
    "hybridrag_operator.logs": ["hybridrag_operator.reconcile.logs"],
    "hybridrag_operator.loop": ["hybridrag_operator.reconcile.loop"],
    "hybridrag_operator.main": ["hybridrag_operator.process.main"],
    "hybridrag_operator.metrics": ["hybridrag_operator.reconcile.metrics"],
    "hybridrag_operator.onlooker": ["hybridrag_operator.offline.onlooker"],
    "hybridrag_operator.plan": ["hybridrag_operator.offline.plan"],
    "hybridrag_operator.purge": ["hybridrag_operator.offline.purge"],
    "hybridrag_operator.resource": ["hybridrag_operator.api.resource"],
    "hybridrag_operator.rollout": [
        "hybridrag_operator.steps.index.rollout",
        "hybridrag_operator.steps.index.copying",
        "hybridrag.upkeep.work",
    ],
    "hybridrag_operator.runner": ["hybridrag_operator.reconcile.runner"],
    "hybridrag_operator.stack": [
        "hybridrag_operator.observation.stack",
        "hybridrag_operator.engines.pipelines.stored",
    ],
    "hybridrag_operator.status": ["hybridrag_operator.api.status"],
    "hybridrag_operator.steps.embedding": [
        "hybridrag_operator.steps.embedding_model",
        "hybridrag_operator.engines.direct",
        "hybridrag.index.signature",
    ],
    "hybridrag_operator.steps.expiry": ["hybridrag_operator.steps.index.expiry"],
    "hybridrag_operator.steps.leftovers": ["hybridrag_operator.engines.pipelines.leftovers"],
    "hybridrag_operator.steps.local_model": ["hybridrag_operator.engines.pipelines.local_model"],
    "hybridrag_operator.steps.mcp": ["hybridrag_operator.steps.mcp_server"],
    "hybridrag_operator.steps.nodes": ["hybridrag_operator.steps.opensearch.nodes"],
    "hybridrag_operator.steps.objects": ["hybridrag_operator.observation.objects"],
    "hybridrag_operator.steps.pods": ["hybridrag_operator.observation.pods", "hybridrag_operator.kube.pods"],
    "hybridrag_operator.steps.source": ["hybridrag_operator.steps.documents.source"],
    "hybridrag_operator.summary": ["hybridrag_operator.reconcile.summary"],
    "hybridrag_operator.vault": ["hybridrag_operator.kube.secrets"],
    "hybridrag_mcp.app": ["hybridrag_mcp.transport.app"],
    "hybridrag_mcp.arguments": ["hybridrag_mcp.tools.arguments", "hybridrag_mcp.access.calls"],
    "hybridrag_mcp.auth": ["hybridrag_mcp.access.auth"],
    "hybridrag_mcp.calls": ["hybridrag_mcp.access.calls"],
    "hybridrag_mcp.health": ["hybridrag_mcp.tools.cluster_health"],
    "hybridrag_mcp.process": ["hybridrag_mcp.transport.process"],
    "hybridrag_mcp.reading": ["hybridrag_mcp.tools.get_document"],
    "hybridrag_mcp.streamable": ["hybridrag_mcp.transport.streamable"],
    "hybridrag_mcp.writing": ["hybridrag_mcp.tools.index_document", "hybridrag_mcp.tools.delete_document"],
    "hybridrag_cli.beir": ["hybridrag_cli.inputs.beir"],
    "hybridrag_cli.connect": ["hybridrag_cli.commands.connect"],
    "hybridrag_cli.evaluate": ["hybridrag_cli.commands.evaluate"],
    "hybridrag_cli.export": ["hybridrag_cli.commands.export"],
    "hybridrag_cli.forward": ["hybridrag_cli.cluster.forward"],
    "hybridrag_cli.in_pod": ["hybridrag_cli.commands.relay", "hybridrag_cli.commands.sync_source"],
    "hybridrag_cli.manifests": ["hybridrag_cli.commands.manifests"],
    "hybridrag_cli.metadata": ["hybridrag_cli.inputs.metadata"],
    "hybridrag_cli.pack_model": ["hybridrag_cli.commands.pack_model"],
    "hybridrag_cli.plan": ["hybridrag_cli.commands.plan", "hybridrag_cli.commands.validate"],
    "hybridrag_cli.pod_exec": ["hybridrag_cli.cluster.pod_exec"],
    "hybridrag_cli.progress": ["hybridrag_cli.output.progress"],
    "hybridrag_cli.purge": ["hybridrag_cli.commands.purge"],
    "hybridrag_cli.query": [
        "hybridrag_cli.commands.search",
        "hybridrag_cli.commands.ask",
        "hybridrag_cli.output.hits",
    ],
    "hybridrag_cli.read": ["hybridrag_cli.commands.read"],
    "hybridrag_cli.reading_options": ["hybridrag_cli.inputs.reading_options"],
    "hybridrag_cli.remote": ["hybridrag_cli.cluster.remote", "hybridrag_cli.inputs.stack_options"],
    "hybridrag_cli.run_operator": ["hybridrag_cli.commands.operator"],
    "hybridrag_cli.serve": ["hybridrag_cli.commands.serve"],
    "hybridrag_cli.stack_files": ["hybridrag_cli.inputs.stack_files"],
    "hybridrag_cli.status": ["hybridrag_cli.commands.status"],
    "hybridrag_cli.stores": ["hybridrag_cli.cluster.stores"],
    "hybridrag_cli.sync": ["hybridrag_cli.commands.sync", "hybridrag_cli.output.report"],
}
"""Modules that are gone. A name is looked for in each of their successors, in order."""

ANSWERS = "hybridrag_compat.answers"
LIBRARY = "hybridrag_compat.library"
SOURCES = "hybridrag_compat.sources"
OPERATOR = "hybridrag_compat.operator"
STACK = "hybridrag_compat.stack"
SERVER = "hybridrag_compat.server"

MOVED_NAMES: dict[str, dict[str, str]] = {
    "hybridrag.answers.citations": {
        "ANSWER_SHARE": ANSWERS,
        "FILLER": "hybridrag.passages.words",
        "QUESTION_SHARE": "hybridrag.answers.prompts",
        "cite": ANSWERS,
        "speaks_of": "hybridrag.answers.prompts",
    },
    "hybridrag.answers.evidence": {"SHORTEST_OVERLAP": ANSWERS},
    "hybridrag.chat": {
        "connector": "hybridrag.engines.pipelines.connector:connector_body",
        "PLAIN_TEXT": LIBRARY,
    },
    "hybridrag.client": {"Client": LIBRARY},
    "hybridrag.collection": {"Collection": LIBRARY},
    "hybridrag.config": {
        "Vault": "hybridrag.runtime.secrets:SecretReader",
        "VAULT_FOLDER": "hybridrag.runtime.secrets:SECRETS_FOLDER",
        "VAULT_VARIABLE": "hybridrag.runtime.secrets:SECRETS_VARIABLE",
    },
    "hybridrag.documents.formats.text": {"read_rst": "hybridrag.documents.format1.rst"},
    "hybridrag.documents.reading": {"whole": "hybridrag.documents.formats:single_document"},
    "hybridrag.endpoints": {"Endpoint": LIBRARY},
    "hybridrag.engines": {"Engine": LIBRARY, "same_embedder": "hybridrag.search.queries"},
    "hybridrag.engines.direct": {
        "Direct": LIBRARY,
        **dict.fromkeys(["PASSAGE_TIMEOUT", "TEXTS_PER_CALL"], "hybridrag.index.vectors"),
        "QUERY_TIMEOUT": "hybridrag.search.retrieval",
    },
    "hybridrag.engines.pipelines": {
        "Pipelines": LIBRARY,
        "hybrid_search": "hybridrag_compat.queries",
    },
    "hybridrag.layout": {
        "pipeline_settings": "hybridrag.engines.registry:engine_settings",
        "settings": "hybridrag.engines.registry:index_settings",
    },
    "hybridrag.ml": {
        "Inventory": LIBRARY,
        "MlCommons": LIBRARY,
        "MlModel": LIBRARY,
        "open_breaker": "hybridrag.opensearch.replies",
    },
    "hybridrag.network": {"Http": LIBRARY, "http_options": LIBRARY, "tls": LIBRARY},
    "hybridrag.opensearch": {
        "connect": LIBRARY,
        **dict.fromkeys(["Connection", "REPEATABLE", "connect_to"], "hybridrag.opensearch.connection"),
        **dict.fromkeys(["explain", "failure_of", "reason"], "hybridrag.opensearch.replies"),
        "status_of": "hybridrag.opensearch.replies:http_status",
        "whole": "hybridrag.opensearch.replies:in_full",
        "Json": "hybridrag.values",
    },
    "hybridrag.passages": {
        **dict.fromkeys(["CHARACTERS_PER_WORD", "OVERLAP", "split"], "hybridrag.passages.windows"),
        **dict.fromkeys(
            ["TITLE_CHARACTERS", "embedded_query", "embedded_text"], "hybridrag.passages.embedded"
        ),
        "WORD": "hybridrag.passages.words",
    },
    "hybridrag.receipts": {"Skipped": "hybridrag.sync.receipts:SkippedItem"},
    "hybridrag.sync.git": {"Repository": SOURCES},
    "hybridrag.sync.git_access": {"Access": SOURCES},
    "hybridrag.sync.store": {"DirectStore": "hybridrag.sync.store:OpenSearchStore"},
    "hybridrag.sync.urls": {"download_all": SOURCES},
    "hybridrag.writer": {"NOT_NOW": "hybridrag.index.writer:UNDER_REPAIR", "Writer": LIBRARY},
    "hybridrag_operator.index_changes": {
        "adopt_stray": "hybridrag_operator.steps.index.copying",
        "copy_into": OPERATOR,
        "describe": "hybridrag_operator.steps.index.changes:write_meta",
    },
    "hybridrag_operator.kube": dict.fromkeys(
        ["CACHE_SECONDS", "KINDS", "MANAGER", "Kube", "KubeError", "Send", "sender"],
        "hybridrag_operator.kube.client",
    ),
    "hybridrag_operator.ladder": {"describe": "hybridrag_operator.observation.step:status_message"},
    "hybridrag_operator.loop": {"Loop": OPERATOR, "World": OPERATOR},
    "hybridrag_operator.manifests.sync": {"FOLDER": OPERATOR},
    "hybridrag_operator.onlooker": {
        "NoModelServers": OPERATOR,
        "opensearch_of": OPERATOR,
        "PartialVault": "hybridrag_operator.kube.secrets:KubeSecrets",
    },
    "hybridrag_operator.runner": {"observe": OPERATOR},
    "hybridrag_operator.stack": {"Memory": STACK, "Stack": STACK},
    "hybridrag_operator.status": {"Entry": "hybridrag_operator.api.status:HistoryEntry"},
    "hybridrag_operator.steps": {"steps_for": OPERATOR},
    "hybridrag_operator.steps.connector": {
        "CONNECTOR": "hybridrag_operator.engines.pipelines.connector",
        "GREETING": "hybridrag_operator.engines.llm",
    },
    "hybridrag_operator.steps.index": {"FOREIGN_BLOCKS": "hybridrag_operator.steps.index.step"},
    "hybridrag_operator.steps.leftovers": {
        "of_pipelines_engine": "hybridrag_operator.engines.pipelines.leftovers:everything"
    },
    "hybridrag_operator.steps.local_model": {"observe": "hybridrag_compat.operator:observe_local_model"},
    "hybridrag_operator.steps.mcp": {"client_keys": OPERATOR},
    "hybridrag_operator.steps.opensearch": dict.fromkeys(
        ["HEALTH_TIMEOUT", "REREAD_SECONDS"], "hybridrag_operator.steps.opensearch.step"
    ),
    "hybridrag_operator.vault": {"KubeVault": "hybridrag_operator.kube.secrets:KubeSecrets"},
    "hybridrag_mcp.reading": {"Reading": SERVER},
    "hybridrag_mcp.writing": {"Writing": SERVER},
    "hybridrag_cli.cluster": {
        **dict.fromkeys(["connect", "requests_to"], "hybridrag_cli.cluster.kubeconfig"),
        **dict.fromkeys(
            ["ContextOption", "JsonOption", "NamespaceOption", "StackArgument", "StackOption"],
            "hybridrag_cli.inputs.stack_options",
        ),
    },
    "hybridrag_cli.in_pod": {"app": "hybridrag_compat.command:in_pod"},
    "hybridrag_cli.plan": {"app": "hybridrag_compat.command:plan"},
    "hybridrag_cli.query": {"app": "hybridrag_compat.command:query"},
}
"""Names that were renamed or reshaped, or that left a module which is still there. These are looked up first.

Each leads to `module`, or to `module:name` if it has another name there.
"""
