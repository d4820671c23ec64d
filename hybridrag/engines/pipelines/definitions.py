"""The pipelines of the `Pipelines` engine. Those for ingest and RAG serve plain OpenSearch clients."""

from hybridrag.currency.dates import PLACEHOLDERS
from hybridrag.index.layout import TEXT_KEY, Embedder
from hybridrag.passages.embedded import TITLE_CHARACTERS
from hybridrag.passages.windows import CHARACTERS_PER_WORD, OVERLAP
from hybridrag.records import OUTDATED, SHOWN, UPDATED
from hybridrag.spec import API, Llm, Retrieval
from hybridrag.values import Json

# A plain client sends only a title and a body. This fills in the rest, as `index/stored.py` does.
COMPLETE_RECORD = r"""
String text(def value) {
  if (!(value instanceof List)) { return value == null ? '' : value.toString(); }
  List lines = [];
  for (item in value) { if (item != null) { lines.add(text(item)); } }
  return String.join(String.valueOf((char) 10), lines);
}
if (ctx.metadata != null && !(ctx.metadata instanceof Map)) { ctx.metadata = ['metadata': ctx.metadata]; }
if (ctx._id == null) { ctx._id = UUID.randomUUID().toString(); }
String place = '' + ctx.id;
if (ctx.source != params.api) { place = ('' + ctx.source + params.separator + place).sha256(); }
Map ours = place == ctx._id ? [:] : ['source': params.api, 'id': ctx._id];
if (!ours.isEmpty() || !['spec', 'cli', 'api'].contains(ctx.origin)) { ours.origin = 'api'; }
for (entry in ours.entrySet()) {
  def theirs = ctx.put(entry.getKey(), entry.getValue());
  if (theirs != null && theirs.toString() != entry.getValue()) {
    if (ctx.metadata == null) { ctx.metadata = [:]; }
    ctx.metadata.putIfAbsent(entry.getKey(), theirs);
  }
}
ctx.title = text(ctx.title);
ctx.body = text(ctx.body);
for (name in ['path', 'url', 'revision']) { if (ctx[name] != null) { ctx[name] = text(ctx[name]); } }
ctx.embedder = params.embedder;
List given = ctx.tags instanceof List ? ctx.tags : [ctx.tags];
ctx.tags = [];
Map sorted = new TreeMap();
if (ctx.metadata != null) { sorted.putAll(ctx.metadata); }
for (entry in sorted.entrySet()) {
  String key = entry.getKey().replace('\\', '\\\\').replace('=', '\\=');
  for (value in (entry.getValue() instanceof List ? entry.getValue() : [entry.getValue()])) {
    ctx.tags.add(key + '=' + value);
  }
}
for (tag in given) {
  if (tag != null && !tag.toString().contains('=')) { ctx.tags.add(tag.toString()); }
}
List parts = [ctx.title, ctx.body, ctx.path ?: '', ctx.url ?: ''];
parts.addAll(ctx.tags);
ctx.hash = String.join(params.separator, parts).sha256();
ctx.keySet().removeAll([params.updated, params.outdated, params.shown]);
if (ctx.outdated == true) { ctx[params.outdated] = true; }
if (ctx.updated instanceof String && ctx.updated.length() >= 10) {
  try {
    LocalDate day = LocalDate.parse(ctx.updated.substring(0, 10));
    boolean isReal = day.year >= 1900 && day.year < 2100 && !params.placeholders.contains(day.toString());
    if (isReal) { ctx[params.updated] = day.toString(); }
  } catch (DateTimeException noDate) { ctx.remove(params.updated); }
}
ctx[params.text_key] = (ctx.title + params.separator + ctx.body).sha256().substring(0, 16);
"""

# The neural processors split every key of a record at its dots, and refuse an empty one. So all that they
# do not need waits outside the record, under `_ingest`.
SET_ASIDE = """
ctx.remove('passages');
Map aside = new HashMap(ctx);
aside.keySet().removeIf(name -> name.startsWith('_') || name == 'title' || name == 'body');
ctx.keySet().removeAll(aside.keySet());
ctx.aside = aside;
"""
TAKE_BACK = "ctx.putAll(ctx.remove('aside'));"

# Chunking by characters can halve a surrogate pair, which is not text.
PREPARE_PASSAGES = """
String whole(String text) {
  int start = text.length() > 0 && (text.charAt(0) & 0xFC00) == 0xDC00 ? 1 : 0;
  int end = text.length();
  if (end > start && (text.charAt(end - 1) & 0xFC00) == 0xD800) { end--; }
  return text.substring(start, end);
}
String title = whole(ctx.title.substring(0, (int) Math.min(ctx.title.length(), params.title_characters)));
String lead = params.prefix + (title.isEmpty() ? '' : title + params.newline);
String body = ctx.body;
int pageEnd = body.indexOf(params.form_feed);
boolean paged = pageEnd >= 0;
int page = 1;
int at = 0;
ctx.passages = [];
ctx.inputs = [];
for (String chunk : ctx.remove('chunks') ?: []) {
  String text = whole(chunk).trim();
  if (text.isEmpty()) { continue; }
  Map passage = ['text': text];
  if (paged) {
    at = (int) Math.max(at, body.indexOf(text, at));
    while (pageEnd >= 0 && pageEnd < at) { page++; pageEnd = body.indexOf(params.form_feed, pageEnd + 1); }
    passage.page = page;
    if (chunk.endsWith(params.form_feed)) { at = (int) Math.max(at, pageEnd + 1); }
  }
  ctx.passages.add(passage);
  ctx.inputs.add(lead + text);
}
"""

# The embedding processor cannot write into a list of objects.
PAIR_VECTORS = """
ctx.remove('inputs');
def vectors = ctx.remove('vectors');
for (int i = 0; i < ctx.passages.size(); i++) { ctx.passages[i].vector = vectors[i].knn; }
"""


def _chunk(field: str, algorithm: str, **options: object) -> Json:
    chunker = {algorithm: options | {"max_chunk_limit": -1}}
    return {"text_chunking": {"algorithm": chunker, "field_map": {field: "chunks"}}}


def _script(source: str, **params: object) -> Json:
    return {"script": {"source": source, "params": params}}


def ingest_pipeline(embedder: Embedder, model_id: str) -> Json:
    words = embedder.passage_words
    return {
        "processors": [
            _script(
                COMPLETE_RECORD + SET_ASIDE,
                api=API,
                embedder=embedder.id,
                separator="\0",
                updated=UPDATED,
                outdated=OUTDATED,
                shown=SHOWN,
                placeholders=list(PLACEHOLDERS),
                text_key=TEXT_KEY,
            ),
            {"rename": {"field": "aside", "target_field": "_ingest.aside"}},
            _chunk("body", "delimiter", delimiter="\f"),
            # The token chunker refuses more than 10,000 tokens at a time.
            _chunk("chunks", "fixed_char_length", char_limit=9000, overlap_rate=0.01),
            _chunk("chunks", "fixed_token_length", token_limit=words, overlap_rate=OVERLAP),
            _chunk(
                "chunks", "fixed_char_length", char_limit=words * CHARACTERS_PER_WORD, overlap_rate=OVERLAP
            ),
            _script(
                PREPARE_PASSAGES,
                prefix=embedder.before_passage,
                title_characters=TITLE_CHARACTERS,
                newline="\n",
                form_feed="\f",
            ),
            # One bulk then takes one of the model's few threads, and queries do not queue behind it.
            {"text_embedding": {"model_id": model_id, "field_map": {"inputs": "vectors"}, "batch_size": 32}},
            {"rename": {"field": "_ingest.aside", "target_field": "aside"}},
            _script(PAIR_VECTORS + TAKE_BACK),
        ]
    }


def fusion_pipeline(retrieval: Retrieval) -> Json:
    weights = {"weights": [retrieval.keyword_weight, round(1 - retrieval.keyword_weight, 6)]}
    fusion: Json
    if retrieval.fusion == "rrf":
        fusion = {"score-ranker-processor": {"combination": {"technique": "rrf", "parameters": weights}}}
    else:
        fusion = {
            "normalization-processor": {
                "normalization": {"technique": retrieval.fusion},
                "combination": {"technique": "arithmetic_mean", "parameters": weights},
            }
        }
    return {"phase_results_processors": [fusion]}


def hybrid_pipeline(retrieval: Retrieval, model_id: str) -> Json:
    enricher = {"neural_query_enricher": {"default_model_id": model_id}}
    return {"request_processors": [enricher]} | fusion_pipeline(retrieval)


def rag_pipeline(hybrid: Json, llm: Llm, model_id: str) -> Json:
    """A request runs one search pipeline, so this one holds the hybrid one too."""
    generation = {
        "model_id": model_id,
        "llm_model": llm.model,
        "context_field_list": ["title", "body"],
        "system_prompt": llm.system_prompt
        or "You answer questions from the search results that you are given.",
        "user_instructions": "Answer briefly, from these results alone. If they hold no answer, say so.",
    }
    return hybrid | {"response_processors": [{"retrieval_augmented_generation": generation}]}


def embedding_model_id(hybrid: Json) -> str | None:
    processors = hybrid.get("request_processors") or [{}]
    model_id: str | None = processors[0].get("neural_query_enricher", {}).get("default_model_id")
    return model_id


def llm_model_id(rag: Json) -> str | None:
    processors = rag.get("response_processors") or [{}]
    model_id: str | None = processors[0].get("retrieval_augmented_generation", {}).get("model_id")
    return model_id


def ingest_pipeline_name(index: str) -> str:
    return f"{index}.ingest"


def hybrid_pipeline_name(index: str) -> str:
    return f"{index}.hybrid"


def rag_pipeline_name(alias: str) -> str:
    """Clients name this pipeline in their requests, so it outlives each index."""
    return f"{alias}.rag"
