# For this folder's program, which knows the schedule. Only the products of the layers' weights take any time to speak of.
accelerators: 4
workload:
  kind: llm
  model: {layers: 16, hidden: 1024, heads: 16, vocab: 1024, biases: false}
  sequence_length: 512
  batch: {global: 8}
  parallel: {pipeline: 4, schedule: serial}
  what_if: {speedup: {attention: 1e6, logits: 1e6}}
system:
  device: {peak: {bf16: 1TFLOP/s}, memory_bandwidth: 1e9TB/s}
network:
  tiers: [{kind: switch, bandwidth: 1e6TB/s, latency: 0ns}]
