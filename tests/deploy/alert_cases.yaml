rule_files: [rules.yaml]
tests:
  - name: each fault raises one alert, also across a restart of the operator
    interval: 1m
    input_series:
      - {series: 'up{job="hybridrag-operator", namespace="ops"}', values: 1x70}
      - {series: 'hybridrag_stack_ready{namespace="a", stack="well"}', values: 1x70}
      - {series: 'hybridrag_stack_ready{namespace="a", stack="stuck"}', values: 0x70}
      - {series: 'hybridrag_stack_stalled{namespace="a", stack="stuck"}', values: 1x70}
      - {series: 'hybridrag_stack_ready{namespace="a", stack="slow", pod="old"}', values: 0x30 stale}
      - {series: 'hybridrag_stack_ready{namespace="a", stack="slow", pod="new"}', values: _x31 0x40}
      - {series: 'hybridrag_stack_stalled{namespace="a", stack="slow"}', values: 0x70}
      - {series: 'hybridrag_repairs_total{namespace="a", stack="well", step="Index"}', values: 0x30 1x40}
      - {series: 'hybridrag_repairs_total{namespace="a", stack="flaky", step="Index"}', values: 0x10 2x10 5x50}
    promql_expr_test:
      - expr: count by (alertname, stack) (ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples: []
      - expr: count by (alertname, stack) (ALERTS{alertstate="firing"})
        eval_time: 65m
        exp_samples:
          - {labels: '{alertname="HybridRagStackStalled", stack="stuck"}', value: 1}
          - {labels: '{alertname="HybridRagStackNotReady", stack="slow"}', value: 1}
          - {labels: '{alertname="HybridRagRepairsRecur", stack="flaky"}', value: 1}
  - name: an operator in another namespace does not hide that this one is down
    interval: 1m
    input_series:
      - {series: 'up{job="hybridrag-operator", namespace="ops"}', values: 0x20}
      - {series: 'up{job="hybridrag-operator", namespace="other"}', values: 1x20}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="HybridRagOperatorDown"}', value: 1}
  - name: a source is stale when it fails or is overdue, and not when its ConfigMap stands still
    interval: 1m
    input_series:
      - {series: 'up{job="hybridrag-operator", namespace="ops"}', values: 1x90}
      - {series: 'hybridrag_source_last_success_timestamp_seconds{namespace="a", stack="s", source="unchanged"}', values: 0x90}
      - {series: 'hybridrag_source_failing{namespace="a", stack="s", source="unchanged"}', values: 0x90}
      - {series: 'hybridrag_source_last_success_timestamp_seconds{namespace="a", stack="s", source="timely"}', values: 0+60x90}
      - {series: 'hybridrag_source_interval_seconds{namespace="a", stack="s", source="timely"}', values: 600x90}
      - {series: 'hybridrag_source_last_success_timestamp_seconds{namespace="a", stack="s", source="daily"}', values: 0x90}
      - {series: 'hybridrag_source_interval_seconds{namespace="a", stack="s", source="daily"}', values: 86400x90}
      - {series: 'hybridrag_source_failing{namespace="a", stack="s", source="mended"}', values: 1x40 0x50}
      - {series: 'hybridrag_source_last_success_timestamp_seconds{namespace="a", stack="s", source="hung"}', values: 0x90}
      - {series: 'hybridrag_source_interval_seconds{namespace="a", stack="s", source="hung"}', values: 600x90}
      - {series: 'hybridrag_source_failing{namespace="a", stack="s", source="hung"}', values: 0x90}
      - {series: 'hybridrag_source_failing{namespace="a", stack="s", source="failing", pod="old"}', values: 1x30 stale}
      - {series: 'hybridrag_source_failing{namespace="a", stack="s", source="failing", pod="new"}', values: _x31 1x60}
    promql_expr_test:
      - expr: count by (alertname, source) (ALERTS{alertstate="firing"})
        eval_time: 55m
        exp_samples: []
      - expr: count by (alertname, source) (ALERTS{alertstate="firing"})
        eval_time: 85m
        exp_samples:
          - {labels: '{alertname="HybridRagSourceStale", source="hung"}', value: 1}
          - {labels: '{alertname="HybridRagSourceStale", source="failing"}', value: 1}
  - name: calls fail by the server's fault, however many others are invalid or go to another tool
    interval: 1m
    input_series:
      - {series: 'up{job="hybridrag-operator", namespace="ops"}', values: 1x90}
      - {series: 'hybridrag_mcp_calls_total{namespace="a", stack="down", tool="rag_query", outcome="unavailable"}', values: 0+1x30}
      - {series: 'hybridrag_mcp_calls_total{namespace="a", stack="down", tool="rag_query", outcome="invalid"}', values: 0+100x30}
      - {series: 'hybridrag_mcp_calls_total{namespace="a", stack="down", tool="hybrid_search", outcome="ok"}', values: 0+100x30}
      - {series: 'hybridrag_mcp_calls_total{namespace="a", stack="busy", tool="rag_query", outcome="overloaded"}', values: 0+2x30}
      - {series: 'hybridrag_mcp_calls_total{namespace="a", stack="busy", tool="rag_query", outcome="ok"}', values: 0+10x30}
      - {series: 'hybridrag_mcp_calls_total{namespace="a", stack="buggy", tool="rag_query", outcome="error"}', values: 0+1x30}
      - {series: 'hybridrag_mcp_calls_total{namespace="a", stack="misused", tool="rag_query", outcome="invalid"}', values: 0+9x30}
      - {series: 'hybridrag_mcp_calls_total{namespace="a", stack="misused", tool="rag_query", outcome="forbidden"}', values: 0+9x30}
      - {series: 'hybridrag_mcp_calls_total{namespace="a", stack="misused", tool="rag_query", outcome="cancelled"}', values: 0+9x30}
      - {series: 'hybridrag_mcp_calls_total{namespace="a", stack="large", tool="rag_query", outcome="unavailable"}', values: 0+1x30}
      - {series: 'hybridrag_mcp_calls_total{namespace="a", stack="large", tool="rag_query", outcome="ok"}', values: 0+100x30}
      - {series: 'hybridrag_mcp_calls_total{namespace="a", stack="once", tool="rag_query", outcome="error"}', values: 0x15 1x15}
    promql_expr_test:
      - expr: count by (alertname, stack, tool) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="HybridRagCallsFailing", stack="down", tool="rag_query"}', value: 1}
          - {labels: '{alertname="HybridRagCallsFailing", stack="busy", tool="rag_query"}', value: 1}
          - {labels: '{alertname="HybridRagCallsFailing", stack="buggy", tool="rag_query"}', value: 1}
  - name: a backup is late an hour after it was due, and one that took a while is not
    interval: 1m
    input_series:
      - {series: 'up{job="hybridrag-operator", namespace="ops"}', values: 1x90}
      - {series: 'hybridrag_backup_due_timestamp_seconds{namespace="a", stack="late"}', values: 600x90}
      - {series: 'hybridrag_backup_due_timestamp_seconds{namespace="a", stack="slow"}', values: 600x50 87000x40}
    promql_expr_test:
      - expr: count by (alertname, stack) (ALERTS{alertstate="firing"})
        eval_time: 65m
        exp_samples: []
      - expr: count by (alertname, stack) (ALERTS{alertstate="firing"})
        eval_time: 75m
        exp_samples:
          - {labels: '{alertname="HybridRagBackupLate", stack="late"}', value: 1}
