# Written by `python -m deploy.generate` from articles/ and minimal.yaml.
apiVersion: v1
kind: ConfigMap
metadata:
  name: articles
data:
  analyzers.md: |
    # Analyzers and tokenizers

    An analyzer turns text into the terms that a search engine stores. In OpenSearch it has three stages. Character filters come first and edit the raw text, for example by stripping HTML tags. Exactly one tokenizer then cuts the text into tokens. Token filters come last, and may lowercase, remove or add tokens.

    The standard analyzer splits at the word boundaries defined by Unicode and lowercases the result. Chinese and Japanese are written without spaces, so the cjk analyzer indexes overlapping pairs of characters, called bigrams, instead of words.

    A query must be analyzed compatibly with the documents, or its terms will not match. Changing the analyzer that indexes an existing field requires reindexing. The `_analyze` API shows the tokens that any text produces, and is the first tool to try when an expected match is missing.
  bm25.md: |
    # BM25 ranking

    BM25 is the default ranking function in Lucene, and so in OpenSearch. It scores a document by adding up one contribution for each query term that the document contains. Each contribution depends on how rare the term is in the collection, how often it appears in the document, and how long the document is.

    Two parameters shape the result. The parameter k1 controls term frequency saturation: the tenth occurrence of a word adds far less than the first. Its default in Lucene is 1.2. The parameter b controls length normalization, and its default is 0.75. With b set to 0, the length of a document is ignored.

    BM25 needs no training and is very good at names, error codes and other exact strings. Its weakness is vocabulary mismatch: a query for "car" does not match a text that only says "automobile".
  chunking.md: |
    # Chunking long documents

    An embedding model reads a limited number of tokens and silently drops the rest. Long documents are therefore split into passages, or chunks, and each one gets its own vector.

    Fixed-size chunking cuts after a set number of words or tokens. An overlap, often 10 to 20 percent, keeps a sentence near a boundary whole in at least one chunk. Structural chunking cuts at headings and paragraphs instead. Small chunks match precisely but lose context, while large ones mix several topics into a single vector. Putting the document's title before each chunk restores some of the context cheaply.

    At search time, a document is commonly given the score of its best passage, a method known as MaxP. In OpenSearch, the `text_chunking` ingest processor splits the text, and a nested field holds the vectors.
  context-windows.md: |
    # Context windows

    The context window of a language model is the number of tokens that it can handle in one request. The instructions, the retrieved passages, the question and the reply all share it. In English, one token averages about four characters, or three quarters of a word. Many other languages need more tokens for the same content.

    When a prompt is too long, some servers refuse it and others truncate it silently. A server may also be configured with a much smaller window than the model supports.

    More context is not always better. The 2023 study "Lost in the Middle" found that models use information best when it stands at the beginning or the end of the prompt, and worst when it is in the middle. A few well-ranked passages are often more useful, and always cheaper, than many weak ones.
  embeddings.md: |
    # Text embeddings

    An embedding is a list of numbers that represents a piece of text. The model that produces it is trained so that texts with similar meanings get nearby vectors, even when they have no word in common. Training is usually contrastive: matching pairs, such as a question and its answer, are pulled together while other pairs are pushed apart.

    A transformer produces one vector for each token. Mean pooling averages them into a single vector for the text, while CLS pooling takes the vector of the first token.

    Vectors from different models cannot be compared, even when they have the same number of dimensions. Changing the model therefore means embedding every document again. Some models also expect a marker before the text: the E5 family uses "query: " for questions and "passage: " for documents.
  filtered-search.md: |
    # Filtering a vector search

    Many searches combine similarity with a condition, such as a language, a date range or a tenant. There are three ways to apply it.

    Post-filtering finds the nearest k vectors and then discards those that fail the condition. It is simple, but may return fewer than k results, or none at all when the condition is selective. Pre-filtering selects the matching documents first and compares the query with each of them. It is exact, but slow when many documents match.

    The third way checks the condition during the graph search, which continues until it has k results that pass. OpenSearch calls this efficient filtering, and supports it with the Lucene and Faiss engines. The filter must be placed inside the `knn` clause. When only a few documents match, the engine switches to an exact search by itself.
  fuzzy-matching.md: |
    # Fuzzy matching

    Fuzzy matching finds terms that are spelled almost like the query. Closeness is measured by edit distance. The Levenshtein distance counts the insertions, deletions and substitutions of single characters needed to turn one string into another. The distance from "kitten" to "sitting" is 3. The Damerau variant also counts a swap of two adjacent characters as one edit.

    Lucene allows at most two edits in a fuzzy query, and finds the matching terms with a Levenshtein automaton instead of comparing every term in the dictionary. In OpenSearch, the fuzziness setting AUTO requires an exact match for terms of one or two characters, allows one edit for three to five characters, and allows two edits for longer terms.

    Requiring the first few characters to match exactly, with `prefix_length`, makes fuzzy queries faster and removes many unwanted matches.
  hnsw.md: |
    # HNSW graphs

    HNSW stands for Hierarchical Navigable Small World. It is an algorithm for approximate nearest neighbour search, described by Yury Malkov and Dmitry Yashunin in 2016. Every vector is a node in a graph, linked to some of its near neighbours. The graph has layers: the bottom one holds all the vectors, and each higher one holds a smaller random sample.

    A search starts in the top layer, moves greedily towards the query, and descends a layer when it can get no closer.

    Three parameters matter. M limits the number of links for each node, and 16 is a common value. The parameter ef_construction sets how many candidates are considered while the graph is built. The parameter ef_search does the same for a query: raising it improves recall and increases latency. HNSW needs no training step, but it is fast only while the graph fits in memory.
  hybrid-search.md: |
    # Hybrid search

    Hybrid search runs a keyword query and a vector query for the same request, and merges the two lists of results. It works because the two methods fail in different ways. Keyword search finds exact identifiers, product codes and rare names, but misses paraphrases. Vector search finds paraphrases, but blurs exact strings and struggles with jargon that its model never saw.

    The raw scores cannot simply be added, because BM25 has no upper bound while cosine similarity does. The lists are merged either by normalizing their scores or by using only their ranks.

    In OpenSearch, the `hybrid` query accepts up to five subqueries, and a search pipeline combines their results. Each subquery should return many more candidates than the user will see, because a document that is missing from one list gets no credit from that side.
  index-aliases.md: |
    # Index aliases and reindexing

    An alias is a second name that points to one or more indexes. Applications that use the alias never need to know which index is behind it.

    This allows a change of mapping, analyzer or embedding model without downtime. Create a new index with the new settings, copy the documents into it with the `_reindex` API, check the result, and move the alias. The `_aliases` API applies a remove action and an add action atomically, so no search ever finds the alias missing. Keeping the old index for a while makes a rollback just as quick.

    A reindex copies a snapshot of the source, so writes that arrive during the copy must be carried over separately. Setting `require_alias` on a write makes it fail when the alias is absent, instead of creating an ordinary index of that name.
  inverted-index.md: |
    # The inverted index

    An inverted index maps each term to the documents that contain it. It has two main parts: the term dictionary, which lists the distinct terms in sorted order, and one postings list for each term. A postings list holds document numbers in increasing order, often with the frequency and the positions of the term in each document.

    Because the numbers are sorted, the index can store the gaps between them, which are small and compress well. Sorting also makes an AND query cheap: the engine walks the lists together and skips ahead in the longer ones. Positions are what make phrase queries possible, since they show whether two words stand next to each other.

    The cost of a query therefore follows the length of its postings lists, and documents that share no term with it are never read.
  ivf.md: |
    # Inverted file indexes for vectors

    An inverted file index, or IVF, speeds up vector search by dividing the vectors into clusters. A training step runs k-means on a sample of the data to choose the cluster centres, called centroids. Each vector is then stored in the list of its nearest centroid.

    A query is compared with the centroids first, and only the lists of the closest ones are scanned. The parameter nlist sets the number of clusters, and nprobe sets how many of them a query visits. When nprobe equals nlist, the search is exhaustive. A true neighbour is missed when it lies just across the border, in a cluster that was not visited.

    IVF uses less memory than a graph index and is quicker to build. It should be retrained when the data drifts away from the sample. The Faiss library, from Meta, has the best known implementation.
  late-interaction.md: |
    # Late interaction and ColBERT

    Late interaction is a middle way between one vector for each document and a full cross-encoder. Its best known model is ColBERT, introduced by Omar Khattab and Matei Zaharia at Stanford in 2020.

    ColBERT keeps one vector for every token, typically with 128 dimensions. To score a document, it takes each query token, finds the most similar token in the document, and adds up those similarities. This operation is called MaxSim. Documents are still encoded in advance, so only the query passes through the model at search time.

    The main cost is storage, because a passage of 100 tokens needs 100 vectors instead of one. ColBERTv2 reduces this with residual compression, which stores each vector as the number of a nearby centroid and a coarsely quantized difference from it.
  learned-sparse-retrieval.md: |
    # Learned sparse retrieval

    A learned sparse model represents a text as a set of weighted terms, chosen by a neural network. Most terms in the vocabulary get a weight of zero, so the result can be stored in an ordinary inverted index. The model may also add terms that the text does not contain: a passage about influenza can receive a weight for "flu".

    SPLADE, developed at Naver Labs Europe, is the best known example. It predicts weights over BERT's vocabulary of 30,522 word pieces, and is trained with a penalty that keeps the output sparse.

    Unlike a dense vector, the representation can be read by a person. OpenSearch offers the technique as neural sparse search. In its document-only mode, the model runs only during indexing, and queries need just a tokenizer and a table of weights.
  minilm.md: |
    # The MiniLM sentence models

    MiniLM is a family of small transformer models from Microsoft Research. They are made by knowledge distillation, in which a small student model learns to imitate the self-attention of a larger teacher.

    The Sentence Transformers project fine-tuned MiniLM on more than one billion sentence pairs to produce all-MiniLM-L6-v2 and all-MiniLM-L12-v2. The number after the L is the count of transformer layers. Both models produce vectors with 384 dimensions and use mean pooling. The six-layer model has about 23 million parameters and the twelve-layer model about 33 million, so both run well on a CPU.

    The models were trained on English, and are released under the Apache 2.0 licence. They are meant for sentences and short paragraphs. Longer input is truncated, so a long document must be split into passages before it is embedded.
  model-context-protocol.md: |
    # The Model Context Protocol

    The Model Context Protocol, or MCP, is an open standard for connecting AI assistants to tools and data. Anthropic introduced it in November 2024. Its messages use JSON-RPC 2.0.

    A server can offer three kinds of things: tools that the model may call, resources that it may read, and prompts that a user may choose. Each tool has a name, a description and a JSON Schema for its arguments. A client discovers tools with `tools/list` and runs one with `tools/call`.

    There are two standard transports. With stdio, the client starts the server as a local subprocess. With streamable HTTP, the server is reached over the network at a single endpoint; this replaced an older transport based on server-sent events. Offering search as a tool lets an assistant decide for itself when to look something up, and to try again with a better query.
  ndcg.md: |
    # Normalized discounted cumulative gain

    Normalized discounted cumulative gain, or nDCG, measures the quality of a ranking. Kalervo Järvelin and Jaana Kekäläinen described it in 2002. Unlike precision, it supports graded relevance, so a perfect document can count for more than a merely useful one.

    Each result contributes a gain that depends on its grade. In the usual formula, the gain is divided by the base-2 logarithm of the rank plus one, so a result in third place counts half as much as the same result in first place. The sum is then divided by the sum for the ideal ordering, which gives a value between 0 and 1.

    The cutoff is written after an at sign, and nDCG@10 is the most commonly reported form. Documents that nobody has judged are normally counted as irrelevant, which can penalize a system that finds new ones.
  precision-and-recall.md: |
    # Precision and recall

    Precision is the share of retrieved documents that are relevant. Recall is the share of all relevant documents that were retrieved. If a search returns 10 documents, 4 of them are relevant, and the collection holds 8 relevant documents in all, then precision is 0.4 and recall is 0.5.

    The two usually pull against each other, since returning more results tends to raise recall and lower precision. The F1 score is their harmonic mean. For ranked lists, both are measured at a cutoff, as in precision at 10 or recall at 100.

    Neither measure considers the order within the cutoff. Mean reciprocal rank, or MRR, does: it averages, over all queries, one divided by the rank of the first relevant result. It suits tasks where a single good answer is enough.
  quantization.md: |
    # Vector quantization

    Quantization saves memory by storing vectors with less precision. A 32-bit float takes four bytes, so one million vectors of 384 dimensions need about 1.5 gigabytes before any index is built.

    Scalar quantization stores each dimension as an 8-bit integer, which makes the vectors four times smaller. Binary quantization keeps a single bit for each dimension, which makes them 32 times smaller and lets them be compared by Hamming distance. Product quantization cuts a vector into several parts and replaces each part with the number of the nearest entry in a learned codebook. A codebook usually has 256 entries, so that each part fits in one byte.

    All three lose some accuracy. The usual cure is rescoring: fetch more candidates than needed with the compressed vectors, then reorder them using the full-precision vectors kept on disk.
  query-expansion.md: |
    # Synonyms and query expansion

    Query expansion adds terms to a query so that it matches documents that use other words. The simplest form is a synonym list, which might treat "laptop" and "notebook" as equal. Synonyms applied at search time can be changed without reindexing. In OpenSearch, the `synonym_graph` token filter handles synonyms of several words correctly.

    Pseudo-relevance feedback needs no list. It runs the query once, assumes that the top few results are relevant, and adds their most distinctive terms to a second query. RM3 is a widely used method of this kind. Its main risk is query drift: when the first results are off topic, the second query moves further from what was meant.

    A newer method, HyDE, has a language model write a hypothetical answer, and searches with the embedding of that answer.
  reciprocal-rank-fusion.md: |
    # Reciprocal rank fusion

    Reciprocal rank fusion, or RRF, merges ranked lists without looking at their scores. From each list in which it appears, a document receives 1 / (k + rank), and these values are added up. The constant k is usually 60, the value used by Cormack, Clarke and Büttcher in the 2009 paper that introduced the method.

    A larger k reduces the advantage of the very top positions. With k at 60, a document ranked tenth in two lists beats a document ranked first in only one, so the method rewards agreement between retrievers.

    RRF needs no training and no knowledge of how each retriever scales its scores, which makes it a safe default. Its drawback is that it discards information: a hit that is far ahead of the rest counts the same as one that is barely ahead.
  reranking.md: |
    # Reranking with cross-encoders

    A bi-encoder embeds the query and each document separately, so document vectors can be computed in advance. A cross-encoder reads the query and one document together, and outputs a single relevance score. Since every query token can attend to every document token, it is usually more accurate.

    The price is speed. Nothing can be computed in advance, and the model must run once for each pair. Cross-encoders are therefore used as a second stage: a fast retriever selects perhaps 50 or 100 candidates, and the cross-encoder reorders only those.

    A reranker cannot recover a document that the first stage missed, so the first stage should be tuned for recall. Many public rerankers are trained on MS MARCO, a data set that Microsoft built from real questions sent to the Bing search engine.
  retrieval-augmented-generation.md: |
    # Retrieval-augmented generation

    Retrieval-augmented generation, or RAG, has a language model answer from documents that are fetched when the question is asked. The name comes from a 2020 paper by Patrick Lewis and colleagues at Facebook AI Research.

    A RAG system works in three steps. It retrieves passages that are relevant to the question, places them in the prompt, and has the model generate an answer from them. Knowledge is updated by changing the index, with no retraining, and the answer can cite its sources so that a reader can check it.

    RAG reduces hallucination but does not remove it. When retrieval misses the right passage, the model may still produce a confident guess, so the prompt should allow it to say that it does not know. Retrieval and generation are best evaluated separately, since their failures need different cures.
  score-normalization.md: |
    # Score normalization

    Scores from different retrievers have different scales, so they are normalized before they are combined. Min-max normalization subtracts the lowest score in a list and divides by the range, which maps the list onto the interval from 0 to 1. It is sensitive to outliers: one very high score squeezes all the others towards zero.

    Z-score normalization subtracts the mean of the list and divides by its standard deviation. The result says how far a hit stands out from the other candidates. It needs a reasonable number of candidates for the mean and the deviation to be stable.

    After normalization, the scores are usually combined by a weighted arithmetic mean. In OpenSearch, the `normalization-processor` of a search pipeline does both steps, and its weights must add up to 1. Normalized scores are relative to one query, and cannot be compared across queries.
  segments-and-refresh.md: |
    # Segments, refresh and the translog

    Lucene stores an index as a set of segments, which are never modified once written. New documents collect in a memory buffer, and become searchable only when a refresh turns the buffer into a segment. OpenSearch refreshes once a second by default, which is why its search is called near real-time. A write with `refresh=wait_for` returns once it is visible.

    Deleting a document only marks it as deleted, and an update is a delete followed by an insert. The space is reclaimed later, when a background merge combines small segments into a larger one.

    A refresh does not make data durable. That is the job of the translog, a log that is synced to disk before a write is acknowledged and replayed after a crash. A flush commits the segments and allows the translog to be trimmed.
  shards-and-replicas.md: |
    # Shards and replicas

    OpenSearch divides an index into primary shards, each of which is a complete Lucene index. A hash of the document's id decides which shard stores it, so the number of primaries is fixed when the index is created. A common guideline is to keep each shard between 10 and 50 gigabytes.

    A replica is a copy of a primary, and is never placed on the same node. Replicas serve searches, and one is promoted when its primary is lost. Their number can be changed at any time.

    Cluster health has three colours. Green means that every shard is allocated. Yellow means that all primaries are allocated but at least one replica is not, which is normal on a single node. Red means that at least one primary is unallocated, so some data cannot be searched.
  stemming.md: |
    # Stemming and lemmatization

    Stemming strips suffixes so that related forms of a word become one term. The best known algorithm for English is the Porter stemmer, published by Martin Porter in 1980. It reduces "connected", "connecting" and "connection" to "connect". Porter later created Snowball, a small language for writing stemmers.

    A stem need not be a real word, and the rules make mistakes. Overstemming merges words that differ in meaning: the Porter stemmer reduces both "university" and "universe" to "univers". Understemming leaves related words apart.

    Lemmatization uses a dictionary and the part of speech to find the base form, so it can map "mice" to "mouse" and "went" to "go". It is more precise but slower. Both techniques usually raise recall at some cost in precision, and both matter more in heavily inflected languages such as Finnish.
  test-collections.md: |
    # Test collections and BEIR

    A test collection has three parts: documents, queries, and relevance judgments, known as qrels. The method goes back to the Cranfield experiments, led by Cyril Cleverdon in England. Since 1992, the TREC conference, run by NIST, has built large collections by pooling: only the top results of the participating systems are judged.

    BEIR, published in 2021, gathers 18 data sets to test how well a retriever works in domains that it was not trained on. Its main measure is nDCG@10. One of its smaller sets is SciFact, which has 5,183 scientific abstracts and 300 test queries.

    A central finding of BEIR was that BM25 is a robust baseline: several dense models that beat it on their own training domain fell behind it elsewhere. A few dozen judged queries from real users are therefore a valuable addition to any public benchmark.
  tf-idf.md: |
    # TF-IDF weighting

    TF-IDF weights a term in a document by multiplying two numbers. Term frequency counts how often the term occurs in that document. Inverse document frequency measures how rare the term is across the collection, classically as the logarithm of the number of documents divided by the number that contain the term. A word that appears in every document gets a weight of zero.

    Karen Spärck Jones introduced inverse document frequency in 1972, under the name term specificity. Combined with the vector space model, it lets a system rank documents by the cosine between their weight vectors and the query's.

    Lucene used a variant of TF-IDF as its default until version 6, which switched to BM25. The weighting is still a common baseline for text classification and for picking the keywords of a document.
  vector-similarity.md: |
    # Measuring vector similarity

    Vector search needs a measure of closeness, and three are common. Cosine similarity is the cosine of the angle between two vectors. It ranges from -1 to 1 and ignores their lengths. The dot product, also called the inner product, grows with length as well as with alignment. Euclidean distance, or L2, is the straight-line distance between the two points.

    When all vectors are normalized to unit length, the three measures produce the same ranking, and the dot product is the cheapest to compute. Otherwise, use the measure that the embedding model was trained with.

    OpenSearch calls the measure the space type, with the values `cosinesimil`, `innerproduct` and `l2`. Cosine similarity is undefined for a vector of all zeros. Scores are not probabilities, so a threshold tuned for one model does not carry over to another.
---
apiVersion: hybridrag.dev/v1alpha1
kind: HybridRagStack
metadata:
  name: demo
spec:
  llm:
    url: http://host.docker.internal:11434
    model: qwen3.5:9b
  sources:
  - name: articles
    configMap:
      name: articles
