# A question in one language finds documents in another. The stack has no LLM, so it only searches.
apiVersion: hybridrag.dev/v1alpha1
kind: HybridRagStack
metadata:
  name: languages
spec:
  embedding:
    # The default model knows only English.
    model: paraphrase-multilingual-MiniLM-L12-v2
    version: 1.0.1
  retrieval:
    languages: [english, german, french, cjk]
  sources:
    - name: articles
      configMap: {name: articles}
  checks:
    - query: Wie findet man Wörter trotz Tippfehlern?
      ids: [fuzzy-matching.md]
