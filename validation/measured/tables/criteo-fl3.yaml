# From NVIDIA/DeepLearningExamples@729963dd47:TensorFlow2/Recommendation/DLRM_and_DCNv2/dataloading/generate_feature_spec.py
workload:
  model:
    tables:
      - {rows: 45833188, dim: 128, lookups: 1}
      - {rows: 36747, dim: 128, lookups: 1}
      - {rows: 1572176, dim: 128, lookups: 1}
      - {rows: 345139, dim: 128, lookups: 1}
      - {rows: 11, dim: 128, lookups: 1}
      - {rows: 2209, dim: 128, lookups: 1}
      - {rows: 11268, dim: 128, lookups: 1}
      - {rows: 128, dim: 128, lookups: 1}
      - {rows: 4, dim: 128, lookups: 1}
      - {rows: 975, dim: 128, lookups: 1}
      - {rows: 15, dim: 128, lookups: 1}
      - {rows: 48937457, dim: 128, lookups: 1}
      - {rows: 17246, dim: 128, lookups: 1}
      - {rows: 11316796, dim: 128, lookups: 1}
      - {rows: 40094537, dim: 128, lookups: 1}
      - {rows: 452104, dim: 128, lookups: 1}
      - {rows: 12607, dim: 128, lookups: 1}
      - {rows: 105, dim: 128, lookups: 1}
      - {rows: 36, dim: 128, lookups: 1}
      - {rows: 7414, dim: 128, lookups: 1}
      - {rows: 20244, dim: 128, lookups: 1}
      - {rows: 4, dim: 128, lookups: 1}
      - {rows: 7115, dim: 128, lookups: 1}
      - {rows: 1442, dim: 128, lookups: 1}
      - {rows: 63, dim: 128, lookups: 1}
      - {rows: 29275261, dim: 128, lookups: 1}
