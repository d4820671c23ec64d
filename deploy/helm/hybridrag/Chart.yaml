apiVersion: v2
name: hybridrag
description: An operator for hybrid search and cited answers over your documents, served over MCP
type: application
version: 0.1.0
appVersion: 0.1.0
# The CRD's validation rules use CEL's quantity library.
kubeVersion: ">=1.29.0-0"
keywords: [opensearch, search, rag, mcp, operator]
annotations:
  artifacthub.io/license: Apache-2.0
