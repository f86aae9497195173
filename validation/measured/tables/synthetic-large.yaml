# From NVIDIA-Merlin/distributed-embeddings@4cb42d4ae2:examples/benchmarks/synthetic_models/config_v3.py
workload:
  model:
    tables:
      - {count: 40, rows: 100000, dim: 64, lookups: [1, 100], skew: 1.05}
      - {count: 16, rows: 15000000, dim: 64, lookups: [1, 100], skew: 1.05}
      - {rows: 200000000, dim: 128, lookups: [1, 100], skew: 1.05}
      - {rows: 200000000, dim: 128, lookups: 1, skew: 1.05}
      - {count: 100, rows: 10, dim: 32, lookups: 1, skew: 1.05}
      - {count: 100, rows: 10000, dim: 32, lookups: 1, skew: 1.05}
      - {count: 160, rows: 100000, dim: 64, lookups: 1, skew: 1.05}
      - {count: 50, rows: 500000, dim: 64, lookups: 1, skew: 1.05}
      - {count: 144, rows: 15000000, dim: 64, lookups: 1, skew: 1.05}
