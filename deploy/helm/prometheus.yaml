# A job for Prometheus 2.55 or later that scrapes each server, with the labels that the autoscaler
# asks for. The file holds a token with the scope metrics:read.
scrape_configs:
  - job_name: agent-sandbox
    scrape_interval: 15s
    http_headers:
      X-Access-Token: {files: [/etc/prometheus/secrets/agent-sandbox/token]}
    kubernetes_sd_configs:
      - role: pod
        selectors: [{role: pod, label: app.kubernetes.io/name=agent-sandbox}]
    relabel_configs:
      - {source_labels: [__meta_kubernetes_namespace], target_label: namespace}
      - {source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_instance], target_label: release}
