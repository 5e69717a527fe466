# Values for the prometheus-adapter chart, which then serves the autoscaler's metric.
# Every server reports the whole service's queue, but only its own running turns.
rules:
  external:
    - seriesQuery: abx_turns_queued{namespace!=""}
      resources:
        overrides: {namespace: {resource: namespace}}
      name: {as: abx_turns_unfinished}
      metricsQuery: max(abx_turns_queued{<<.LabelMatchers>>}) + sum(abx_turns_running{<<.LabelMatchers>>})
