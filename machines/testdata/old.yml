# An invented machine in the format of Kerncraft 0.8.3, with the quirks that real files have.
kerncraft version: 0.8.3.dev0
model name: null
model type: Example Two-Level
clock: 2.5 GHz  # nominal
sockets: 2
cores per socket: 4
threads per core: 2
NUMA domains per socket: 1
cores per NUMA domain: 4
isa: x86
in-core model: !!omap
  - OSACA: EX1
  - LLVM-MCA: -mcpu=haswell
compiler: !!omap
- gcc: -O3 -mavx2
FLOPs per cycle:
  SP: {total: INFORMATION_REQUIRED, ADD: 8, MUL: 8}
  DP: {total: 8, ADD: 4, MUL: 4}
non-overlapping model:
  ports: [2D, '3']
  performance counter metric: INFORMATION_REQUIRED Example:max(A, B)
cacheline size: 64 B
memory hierarchy:
- level: L1
  cache per group: {sets: 64, ways: 8, cl_size: 64, replacement_policy: LRU, write_allocate: True,
    write_back: true, load_from: ~, store_to: L2, victims_to: L2}
  cores per group: 1.0
  size per group: 32.00 kB
  upstream throughput: [architecture code analyzer, [2D, '3']]
  transfers overlap: true
- cores per group: 4
  level: L2
  cache per group:
    sets: INFORMATION_REQUIRED (sets*ways*cl_size=8 MB)
    ways: 16
    cl_size: 64 B
    write_allocate: false
    write_back: INFORMATION_REQUIRED (True/False)
  upstream throughput: [INFORMATION_REQUIRED (e.g. 24 B/cy), "full-duplex"]
  transfers overlap: false
- level: MEM
  cores per group: 4
  size per group:
  upstream throughput: [full socket memory bandwidth, half-duplex]
  penalty cycles per cacheline load: 0.5
machine state: "a dump\n\
  \ clock: of the system"
benchmarks:
  kernels:
    copy:
      FLOPs per iteration: 0
      read streams: {bytes: 8.00 B, streams: 1}
      read+write streams: {bytes: 0.00 B, streams: 0}
      write streams: {bytes: 8.00 B, streams: 1}
  measurements:
    MEM:
      1:
        stats:
          copy:
          - [10.1 GB/s, 10.2
            GB/s]

          - [19 GB/s]
        cores: [1, 2]
        threads:
        - 1
        - 2
        results:
          copy: [10.25 GB/s, 19.5
              GB/s]
          load: [12 GB/s, INFORMATION_REQUIRED]
