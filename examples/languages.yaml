# A question in one language finds documents in another. The stack has no LLM, so it only searches.
apiVersion: hybridrag.dev/v1alpha1
kind: HybridRagStack
metadata:
  name: languages
spec:
  embedding:
    # The default model reads only English. This one is in the image too.
    model: ibm-granite/granite-embedding-107m-multilingual
  retrieval:
    languages: [english, german, french, cjk]
  sources:
    - name: articles
      configMap: {name: articles}
  checks:
    - query: Wie findet man Wörter trotz Tippfehlern?
      ids: [fuzzy-matching.md]
