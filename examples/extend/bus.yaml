# For this folder's program, which knows its additions.
accelerators: 4
workload: {kind: collective, op: all_reduce, size: 1GB}
system:
  collectives: {all_reduce: parameter_server}
network:
  backend: one_at_a_time
  tiers:
    - {name: board, kind: bus, bandwidth: 125GB/s, efficiency: 0.8, latency: 1ms}
