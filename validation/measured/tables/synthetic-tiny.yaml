# From NVIDIA-Merlin/distributed-embeddings@4cb42d4ae2:examples/benchmarks/synthetic_models/config_v3.py
workload:
  model:
    tables:
      - {rows: 10000, dim: 8, lookups: [1, 10], skew: 1.05}
      - {rows: 1000000, dim: 16, lookups: [1, 10], skew: 1.05}
      - {rows: 25000000, dim: 16, lookups: [1, 10], skew: 1.05}
      - {rows: 25000000, dim: 16, lookups: 1, skew: 1.05}
      - {count: 16, rows: 10, dim: 8, lookups: 1, skew: 1.05}
      - {count: 10, rows: 1000, dim: 8, lookups: 1, skew: 1.05}
      - {count: 4, rows: 10000, dim: 8, lookups: 1, skew: 1.05}
      - {count: 2, rows: 100000, dim: 16, lookups: 1, skew: 1.05}
      - {count: 19, rows: 1000000, dim: 16, lookups: 1, skew: 1.05}
