# From mlcommons/training_results_v3.1@d06288b2bd:NVIDIA/benchmarks/dlrm_dcnv2/implementations/hugectr/train.py
workload:
  model:
    tables:
      - {rows: 40000000, dim: 128, lookups: 3}
      - {rows: 39060, dim: 128, lookups: 2}
      - {rows: 17295, dim: 128, lookups: 1}
      - {rows: 7424, dim: 128, lookups: 2}
      - {rows: 20265, dim: 128, lookups: 6}
      - {rows: 3, dim: 128, lookups: 1}
      - {rows: 7122, dim: 128, lookups: 1}
      - {rows: 1543, dim: 128, lookups: 1}
      - {rows: 63, dim: 128, lookups: 1}
      - {rows: 40000000, dim: 128, lookups: 7}
      - {rows: 3067956, dim: 128, lookups: 3}
      - {rows: 405282, dim: 128, lookups: 8}
      - {rows: 10, dim: 128, lookups: 1}
      - {rows: 2209, dim: 128, lookups: 6}
      - {rows: 11938, dim: 128, lookups: 9}
      - {rows: 155, dim: 128, lookups: 5}
      - {rows: 4, dim: 128, lookups: 1}
      - {rows: 976, dim: 128, lookups: 1}
      - {rows: 14, dim: 128, lookups: 1}
      - {rows: 40000000, dim: 128, lookups: 12}
      - {rows: 40000000, dim: 128, lookups: 100}
      - {rows: 40000000, dim: 128, lookups: 27}
      - {rows: 590152, dim: 128, lookups: 10}
      - {rows: 12973, dim: 128, lookups: 3}
      - {rows: 108, dim: 128, lookups: 1}
      - {rows: 36, dim: 128, lookups: 1}
