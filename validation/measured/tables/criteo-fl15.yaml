# From NVIDIA/DeepLearningExamples@729963dd47:TensorFlow2/Recommendation/DLRM_and_DCNv2/dataloading/generate_feature_spec.py
workload:
  model:
    tables:
      - {rows: 7912889, dim: 128, lookups: 1}
      - {rows: 33823, dim: 128, lookups: 1}
      - {rows: 17139, dim: 128, lookups: 1}
      - {rows: 7339, dim: 128, lookups: 1}
      - {rows: 20046, dim: 128, lookups: 1}
      - {rows: 4, dim: 128, lookups: 1}
      - {rows: 7105, dim: 128, lookups: 1}
      - {rows: 1382, dim: 128, lookups: 1}
      - {rows: 63, dim: 128, lookups: 1}
      - {rows: 5554114, dim: 128, lookups: 1}
      - {rows: 582469, dim: 128, lookups: 1}
      - {rows: 245828, dim: 128, lookups: 1}
      - {rows: 11, dim: 128, lookups: 1}
      - {rows: 2209, dim: 128, lookups: 1}
      - {rows: 10667, dim: 128, lookups: 1}
      - {rows: 104, dim: 128, lookups: 1}
      - {rows: 4, dim: 128, lookups: 1}
      - {rows: 968, dim: 128, lookups: 1}
      - {rows: 15, dim: 128, lookups: 1}
      - {rows: 8165896, dim: 128, lookups: 1}
      - {rows: 2675940, dim: 128, lookups: 1}
      - {rows: 7156453, dim: 128, lookups: 1}
      - {rows: 302516, dim: 128, lookups: 1}
      - {rows: 12022, dim: 128, lookups: 1}
      - {rows: 97, dim: 128, lookups: 1}
      - {rows: 35, dim: 128, lookups: 1}
