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
