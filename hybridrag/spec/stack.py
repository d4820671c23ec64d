"""The spec of a HybridRagStack."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from hybridrag.spec.backup import Backup
from hybridrag.spec.base import CaBundle, Model, Name, Rule, Text, Url, keyed_by_name
from hybridrag.spec.model_server import Models
from hybridrag.spec.models import Answers, Check, Embedding, Llm, Retrieval, Rollout
from hybridrag.spec.sources import Source
from hybridrag.spec.workloads import Dashboards, Mcp, OpenSearch, Workload

Inference = Literal["Pipelines", "Direct"]


class Index(Model):
    """One collection of documents."""

    name: Name
    """What the tools' `index` argument accepts."""


class Selector(Model):
    """Chooses pods or namespaces by label."""

    match_labels: dict[str, str] = {}
    """Labels that must all match; none selects everything."""


class IpBlock(Model):
    """A range of addresses."""

    cidr: Text
    """Address range, such as `192.0.2.0/24`."""


class Peer(Model):
    """A caller that the NetworkPolicy admits."""

    namespace_selector: Selector | None = None
    """Namespaces to admit."""
    pod_selector: Selector | None = None
    """Pods to admit, in those namespaces or else in the stack's."""
    ip_block: IpBlock | None = None
    """Addresses to admit."""

    rules = (
        Rule(
            "a peer takes selectors or an ipBlock",
            "has(self.ipBlock) != (has(self.namespaceSelector) || has(self.podSelector))",
            lambda self: bool(self.ip_block) != bool(self.namespace_selector or self.pod_selector),
        ),
    )


class Network(Model):
    """Who may call in, and how calls get out."""

    policy: bool = True
    """Guard OpenSearch, Dashboards and the model server with NetworkPolicies."""
    allow_from: Annotated[list[Peer], Field(max_length=50)] = []
    """Who may reach them besides the stack's own pods and the operator."""
    proxy: Url | None = None
    """HTTP proxy for calls that leave the cluster."""
    no_proxy: Annotated[list[Text], Field(max_length=100)] = []
    """Further hosts and domains to reach directly."""
    ca_bundle: CaBundle | None = None
    """ConfigMap of CAs to trust beside the public ones."""


class Insights(Model):
    """Stores what people type, with its outcome but not with their names."""

    keep: Annotated[str, StringConstraints(pattern=r"^[1-9][0-9]{0,2}[dh]$")] = "30d"
    """How long a search or a question is kept, in days or hours."""


def _names_an_index(items: str) -> Rule:
    return Rule(
        f"each index named in {items} must be listed in indexes",
        f"self.{items}.all(item, !has(item.index) || self.indexes.exists(i, i.name == item.index))",
        lambda self: all(item.index in (None, *self.index_names) for item in getattr(self, items)),
    )


def _has_unique_names(items: str) -> Rule:
    return Rule(
        f"{items} must have different names",
        f"self.{items}.all(a, self.{items}.exists_one(b, a.name == b.name))",
        lambda self: len({item.name for item in getattr(self, items)}) == len(getattr(self, items)),
    )


class Spec(Model):
    """What a stack should be."""

    inference: Inference = "Pipelines"
    """`Pipelines` runs the models through OpenSearch's ML plugins; `Direct` needs only k-NN."""
    opensearch: OpenSearch = OpenSearch()
    """The cluster that holds the documents."""
    embedding: Embedding = Embedding()
    """The model that turns text into vectors. Changing it builds a new index while the old one serves."""
    models: Models = Models()
    """The stack's own model server, which embeds unless `embedding.url` names another."""
    llm: Llm | None = None
    """The model that writes answers. Without it the stack only searches."""
    answers: Answers = Answers()
    """Thresholds and budgets of `rag_query`."""
    indexes: Annotated[list[Index], keyed_by_name(min_length=1, max_length=20)] = [Index(name="documents")]
    """Separate collections of documents; the first is the default. Removing one deletes nothing."""
    sources: Annotated[list[Source], keyed_by_name(max_length=50)] = []
    """Where documents come from."""
    retrieval: Retrieval = Retrieval()
    """How documents are split and ranked."""
    checks: Annotated[list[Check], Field(max_length=50)] = []
    """Searches that must work for the stack to be Ready, and before a new index replaces the old one."""
    rollout: Rollout = Rollout()
    """How an index is replaced."""
    backup: Backup | None = None
    """Scheduled backups, and the restore of an index that is lost."""
    mcp: Mcp = Mcp()
    """The MCP server."""
    insights: Insights | None = None
    """Record searches and questions, to learn what people fail to find. Removing it deletes the record."""
    sync: Workload = Workload()
    """The pods of the Jobs that sync, embed, copy, mend, back up and restore documents."""
    network: Network = Network()
    """Who may call in, and how calls get out."""
    dashboards: Dashboards = Dashboards()
    """OpenSearch Dashboards."""
    suspend: bool = False
    """Stop reconciling. The stack keeps serving."""

    rules = (
        Rule(
            "inference: Direct takes no embedding.archive",
            "self.inference != 'Direct' || !has(self.embedding.archive)",
            lambda self: self.inference != "Direct" or not self.embedding.archive,
        ),
        Rule(
            "embedding.url and embedding.apiKeySecret need inference: Direct",
            "self.inference == 'Direct' || !(has(self.embedding.url) || has(self.embedding.apiKeySecret))",
            lambda self: (
                self.inference == "Direct" or not (self.embedding.url or self.embedding.api_key_secret)
            ),
        ),
        Rule(
            "embedding.apiKeySecret is the key of the server in embedding.url, which is not set",
            "has(self.embedding.url) || !has(self.embedding.apiKeySecret) || self.inference != 'Direct'",
            lambda self: (
                self.embedding.url or not self.embedding.api_key_secret or self.inference != "Direct"
            ),
        ),
        Rule(
            "dashboards needs the managed OpenSearch; an external cluster brings its own",
            "!self.dashboards.enabled || !has(self.opensearch.external)",
            lambda self: not (self.dashboards.enabled and self.opensearch.external),
        ),
        _names_an_index("sources"),
        _names_an_index("checks"),
        _has_unique_names("indexes"),
        _has_unique_names("sources"),
        Rule(
            "each index named in mcp.access must be listed in indexes",
            "!has(self.mcp.access) || self.mcp.access.all(a, !has(a.indexes) || "
            "a.indexes.all(name, self.indexes.exists(i, i.name == name)))",
            lambda self: all({*(a.indexes or ())} <= {*self.index_names} for a in self.mcp.access or ()),
        ),
        Rule(
            "the source api-<name> belongs to the entry <name> of mcp.access: rename one of them",
            "!has(self.mcp.access) || "
            "self.mcp.access.all(a, !self.sources.exists(s, s.name == 'api-' + a.name))",
            lambda self: not {a.own_source for a in self.mcp.access or ()} & {s.name for s in self.sources},
        ),
        Rule(
            "the entries of mcp.access must have different names",
            "!has(self.mcp.access) || "
            "self.mcp.access.all(a, self.mcp.access.exists_one(b, a.name == b.name))",
            lambda self: len({a.name for a in self.mcp.access or ()}) == len(self.mcp.access or ()),
        ),
    )

    @property
    def index_names(self) -> list[str]:
        return [index.name for index in self.indexes]

    @property
    def restores(self) -> bool:
        return bool(self.backup and self.backup.restore)

    def index_of(self, item: Source | Check) -> str:
        return item.index or self.indexes[0].name
