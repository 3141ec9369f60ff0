# An imagined processor in Kerncraft's format, with round numbers.
model name: Textbook
clock: 2 GHz
isa: x86
sockets: 1
cores per socket: 4
cores per NUMA domain: 4
FLOPs per cycle:
  SP: {total: 32, FMA: 32, ADD: 16, MUL: 16}
  DP: {total: 16, FMA: 16, ADD: 8, MUL: 8}
compiler: !!omap
  - gcc: -O3 -march=haswell
in-core model: !!omap
  - LLVM-MCA: -mcpu=haswell
non-overlapping model:
  ports: {LLVM-MCA: [HWPort2, HWPort3]}
cacheline size: 64 B
memory hierarchy:
  - level: L1
    cache per group: {sets: 64, ways: 8, cl_size: 64, load_from: L2, store_to: L2}
    cores per group: 1
  - level: L2
    cache per group: {sets: 4096, ways: 16, cl_size: 64}
    cores per group: 4
    upstream throughput: [32 B/cy, half-duplex]
  - level: MEM
    cores per group: 4
    upstream throughput: [full socket memory bandwidth, half-duplex]
benchmarks:
  kernels:
    copy:
      read streams: {bytes: 8 B, streams: 1}
      read+write streams: {bytes: 0 B, streams: 0}
      write streams: {bytes: 8 B, streams: 1}
    load:
      read streams: {bytes: 8 B, streams: 1}
      read+write streams: {bytes: 0 B, streams: 0}
      write streams: {bytes: 0 B, streams: 0}
  measurements:
    L1:
      1: {cores: [1, 4], results: {load: [128 GB/s, 512 GB/s], copy: [128 GB/s, 512 GB/s]}}
    L2:
      1: {cores: [1, 4], results: {load: [48 GB/s, 192 GB/s], copy: [32 GB/s, 128 GB/s]}}
    MEM:
      1: {cores: [1, 4], results: {load: [16 GB/s, 32 GB/s], copy: [10 GB/s, 21.333333333 GB/s]}}
