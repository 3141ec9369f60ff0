stencilc format: 1
probe spread: 0.00852
model name: NVIDIA H100 80GB HBM3
model type: cuda device
clock: 1.98 GHz
sockets: 1
cores per socket: 132
threads per core: 1
NUMA domains per socket: 1
cores per NUMA domain: 132
FLOPs per cycle:
  SP: {total: 220, ADD: 110, MUL: 110, FMA: 220}
  DP: {total: 121, ADD: 60.6, MUL: 60.7, FMA: 121}
core:
  cycles per vector:
    f32:
      '**': 15.2
      add: 0.291
      add+fma: 0.542
      divide: 4.56
      exp: 2.84
      fma: 0.291
      log: 7.49
      mul: 0.291
      sin: 7.63
      sqrt: 3.79
      tanh: 5.14
    f64:
      '**': 63.1
      add: 0.528
      add+fma: 1.03
      divide: 7.38
      exp: 9.88
      fma: 0.527
      log: 23.3
      mul: 0.527
      sin: 15.4
      sqrt: 7.65
      tanh: 19.1
overheads:
  call: 7.679 us
  sweep: 928.07 ns
  work-group: 0.60683 ns
gpu:
  api: cuda
  compute capability: "9.0"
  warp size: 32
  threads per unit: 2048
  work-groups per unit: 32
  registers per unit: 65536
  shared memory per unit: 228 KiB
  threads per work-group: 1024
  shared memory per work-group: 227 KiB
  sector size: 32 B
  L1 throughput: 113 B/cy
  shared memory throughput: 128 B/cy
cacheline size: 128 B
memory hierarchy:
  - level: L1
    cache per group: {sets: 456, ways: 4, cl_size: 128 B, replacement_policy: LRU, write_allocate: true, write_back: true, load_from: L2, store_to: L2}
    groups: 132
    cores per group: 1
    threads per group: 1
    transfers overlap: true
  - level: L2
    cache per group: {sets: 25600, ways: 16, cl_size: 128 B, replacement_policy: LRU, write_allocate: true, write_back: true}
    groups: 1
    cores per group: 132
    threads per group: 132
    effective size per group: 40148 KiB
    upstream throughput: [31.4 B/cy, half-duplex]
    transfers overlap: true
  - level: MEM
    cores per group: 132
    upstream throughput: [full socket memory bandwidth, half-duplex]
    transfers overlap: true
benchmarks:
  kernels:
    copy:
      FLOPs per iteration: 1
      read streams: {bytes: 8 B, streams: 1}
      read+write streams: {bytes: 0 B, streams: 0}
      write streams: {bytes: 8 B, streams: 1}
    load:
      FLOPs per iteration: 2
      read streams: {bytes: 16 B, streams: 2}
      read+write streams: {bytes: 0 B, streams: 0}
      write streams: {bytes: 0 B, streams: 0}
    streams:
      FLOPs per iteration: 7
      read streams: {bytes: 64 B, streams: 8}
      read+write streams: {bytes: 0 B, streams: 0}
      write streams: {bytes: 8 B, streams: 1}
    triad:
      FLOPs per iteration: 2
      read streams: {bytes: 24 B, streams: 3}
      read+write streams: {bytes: 0 B, streams: 0}
      write streams: {bytes: 8 B, streams: 1}
    update:
      FLOPs per iteration: 1
      read streams: {bytes: 8 B, streams: 1}
      read+write streams: {bytes: 8 B, streams: 1}
      write streams: {bytes: 8 B, streams: 1}
  measurements:
    L1:
      1:
        cores: [132]
        results:
          copy: [29.66 TB/s]
          load: [29.66 TB/s]
          streams: [29.66 TB/s]
          triad: [29.66 TB/s]
          update: [29.66 TB/s]
    L2:
      1:
        cores: [132]
        results:
          copy: [6.2754 TB/s]
          load: [5.4591 TB/s]
          streams: [10.324 TB/s]
          triad: [8.218 TB/s]
          update: [5.1355 TB/s]
    MEM:
      1:
        cores: [132]
        results:
          copy: [2.9896 TB/s]
          load: [3.0092 TB/s]
          streams: [3.033 TB/s]
          triad: [3.0863 TB/s]
          update: [2.9835 TB/s]
  curves:
    - cores: 132
      working set: [4 KiB, 6 KiB, 8 KiB, 12 KiB, 16 KiB, 24 KiB, 32 KiB, 48 KiB, 64 KiB, 96 KiB, 128 KiB, 192 KiB, 256 KiB, 384 KiB, 512 KiB, 768 KiB, 1 MiB, 1536 KiB, 2 MiB, 3 MiB, 4 MiB, 6 MiB, 8 MiB, 12 MiB, 16 MiB, 24 MiB, 32 MiB, 48 MiB, 64 MiB, 96 MiB, 128 MiB, 192 MiB, 256 MiB, 512 MiB, 1 GiB]
      results:
        copy: [4.2114 GB/s, 5.4815 GB/s, 7.1831 GB/s, 9.3335 GB/s, 15.888 GB/s, 21.379 GB/s, 31.723 GB/s, 47.534 GB/s, 62.888 GB/s, 92.249 GB/s, 121.03 GB/s, 180.18 GB/s, 239.79 GB/s, 354.79 GB/s, 469.96 GB/s, 678.11 GB/s, 862.69 GB/s, 1.2202 TB/s, 1.5431 TB/s, 2.1468 TB/s, 2.599 TB/s, 3.3387 TB/s, 3.898 TB/s, 4.4217 TB/s, 4.7758 TB/s, 5.2813 TB/s, 4.693 TB/s, 3.1346 TB/s, 2.8069 TB/s, 2.8492 TB/s, 2.8804 TB/s, 2.9212 TB/s, 2.9358 TB/s, 2.9694 TB/s, 2.9896 TB/s]
        load: [1.568 GB/s, 2.2883 GB/s, 3.0795 GB/s, 4.5967 GB/s, 6.1699 GB/s, 9.1286 GB/s, 12.135 GB/s, 14.447 GB/s, 16.872 GB/s, 19.243 GB/s, 35.043 GB/s, 53.566 GB/s, 70.624 GB/s, 106.1 GB/s, 140.11 GB/s, 208.98 GB/s, 278.78 GB/s, 404.81 GB/s, 534.1 GB/s, 790.96 GB/s, 1.0469 TB/s, 1.4534 TB/s, 1.8182 TB/s, 2.3551 TB/s, 2.8222 TB/s, 3.3988 TB/s, 3.3484 TB/s, 2.2083 TB/s, 2.4173 TB/s, 2.6139 TB/s, 2.6838 TB/s, 2.7778 TB/s, 2.8441 TB/s, 2.9595 TB/s, 3.0092 TB/s]
        streams: [3.2104 GB/s, 5.0158 GB/s, 6.3451 GB/s, 9.4277 GB/s, 12.494 GB/s, 14.974 GB/s, 19.582 GB/s, 23.909 GB/s, 24.879 GB/s, 57.15 GB/s, 63.792 GB/s, 96.985 GB/s, 131.92 GB/s, 223.33 GB/s, 292.74 GB/s, 381.89 GB/s, 576.54 GB/s, 854.18 GB/s, 1.1032 TB/s, 1.5152 TB/s, 1.5658 TB/s, 2.963 TB/s, 3.5597 TB/s, 4.3407 TB/s, 5.2964 TB/s, 6.0073 TB/s, 6.3457 TB/s, 2.8008 TB/s, 2.7245 TB/s, 2.8584 TB/s, 2.8642 TB/s, 2.9348 TB/s, 2.9124 TB/s, 3.0098 TB/s, 3.033 TB/s]
        triad: [4.2018 GB/s, 6.301 GB/s, 8.2751 GB/s, 10.445 GB/s, 13.682 GB/s, 17.724 GB/s, 29.406 GB/s, 40.835 GB/s, 58.396 GB/s, 86.763 GB/s, 114.37 GB/s, 165.03 GB/s, 212.42 GB/s, 314.44 GB/s, 418.96 GB/s, 612.09 GB/s, 796.84 GB/s, 1.1712 TB/s, 1.5291 TB/s, 2.0927 TB/s, 2.5738 TB/s, 3.4928 TB/s, 4.1796 TB/s, 5.1068 TB/s, 5.4823 TB/s, 6.152 TB/s, 6.2951 TB/s, 2.9773 TB/s, 2.8911 TB/s, 2.931 TB/s, 2.9733 TB/s, 3.016 TB/s, 3.0388 TB/s, 3.0686 TB/s, 3.0863 TB/s]
        update: [7.2499 GB/s, 9.5054 GB/s, 15.919 GB/s, 21.591 GB/s, 31.696 GB/s, 47.731 GB/s, 63.06 GB/s, 92.639 GB/s, 121.1 GB/s, 180.08 GB/s, 240.82 GB/s, 356.4 GB/s, 470.28 GB/s, 681.6 GB/s, 867.1 GB/s, 1.2144 TB/s, 1.5391 TB/s, 2.1463 TB/s, 2.6151 TB/s, 3.3384 TB/s, 3.8654 TB/s, 4.395 TB/s, 4.7238 TB/s, 4.4522 TB/s, 4.7325 TB/s, 4.909 TB/s, 4.4564 TB/s, 2.8429 TB/s, 2.8693 TB/s, 2.9076 TB/s, 2.927 TB/s, 2.9464 TB/s, 2.9549 TB/s, 2.9757 TB/s, 2.9835 TB/s]
