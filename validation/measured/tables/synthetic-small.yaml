# From NVIDIA-Merlin/distributed-embeddings@4cb42d4ae2:examples/benchmarks/synthetic_models/config_v3.py
workload:
  model:
    tables:
      - {count: 5, rows: 10000, dim: 16, lookups: [1, 30], skew: 1.05}
      - {count: 3, rows: 4000000, dim: 32, lookups: [1, 30], skew: 1.05}
      - {rows: 50000000, dim: 32, lookups: [1, 30], skew: 1.05}
      - {rows: 50000000, dim: 32, lookups: 1, skew: 1.05}
      - {count: 30, rows: 10, dim: 16, lookups: 1, skew: 1.05}
      - {count: 30, rows: 1000, dim: 16, lookups: 1, skew: 1.05}
      - {count: 5, rows: 10000, dim: 16, lookups: 1, skew: 1.05}
      - {count: 5, rows: 100000, dim: 32, lookups: 1, skew: 1.05}
      - {count: 27, rows: 4000000, dim: 32, lookups: 1, skew: 1.05}
