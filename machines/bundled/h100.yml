stencilc format: 1
probe spread: 0.0125
model name: NVIDIA H100 80GB HBM3
model type: cuda device
clock: 1.98 GHz
sockets: 1
cores per socket: 132
threads per core: 1
NUMA domains per socket: 1
cores per NUMA domain: 132
FLOPs per cycle:
  SP: {total: 218, ADD: 109, MUL: 109, FMA: 218}
  DP: {total: 121, ADD: 60.3, MUL: 60.2, FMA: 121}
core:
  cycles per vector:
    f32:
      '**': 15.2
      add: 0.293
      add+fma: 0.546
      divide: 4.59
      exp: 2.85
      fma: 0.293
      log: 7.54
      mul: 0.293
      sin: 7.67
      sqrt: 3.81
      tanh: 5.18
    f64:
      '**': 63.3
      add: 0.531
      add+fma: 1.03
      divide: 7.47
      exp: 9.96
      fma: 0.531
      log: 23.4
      mul: 0.532
      sin: 15.4
      sqrt: 7.72
      tanh: 19.1
overheads:
  call: 10.34 us
  sweep: 927.01 ns
  work-group: 0.60787 ns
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
  L1 throughput: 112 B/cy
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
    effective size per group: 40100 KiB
    upstream throughput: [30.6 B/cy, half-duplex]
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
          copy: [29.385 TB/s]
          load: [29.385 TB/s]
          streams: [29.385 TB/s]
          triad: [29.385 TB/s]
          update: [29.385 TB/s]
    L2:
      1:
        cores: [132]
        results:
          copy: [6.168 TB/s]
          load: [5.759 TB/s]
          streams: [10.156 TB/s]
          triad: [7.999 TB/s]
          update: [5.1157 TB/s]
    MEM:
      1:
        cores: [132]
        results:
          copy: [2.9836 TB/s]
          load: [3.0588 TB/s]
          streams: [3.0296 TB/s]
          triad: [3.0782 TB/s]
          update: [2.98 TB/s]
  curves:
    - cores: 132
      working set: [4 KiB, 6 KiB, 8 KiB, 12 KiB, 16 KiB, 24 KiB, 32 KiB, 48 KiB, 64 KiB, 96 KiB, 128 KiB, 192 KiB, 256 KiB, 384 KiB, 512 KiB, 768 KiB, 1 MiB, 1536 KiB, 2 MiB, 3 MiB, 4 MiB, 6 MiB, 8 MiB, 12 MiB, 16 MiB, 24 MiB, 32 MiB, 48 MiB, 64 MiB, 96 MiB, 128 MiB, 192 MiB, 256 MiB, 512 MiB, 1 GiB]
      results:
        copy: [4.185 GB/s, 5.4438 GB/s, 7.1191 GB/s, 9.2845 GB/s, 15.758 GB/s, 21.126 GB/s, 31.519 GB/s, 47.372 GB/s, 62.635 GB/s, 91.764 GB/s, 120.4 GB/s, 178.37 GB/s, 238.68 GB/s, 353.59 GB/s, 468.15 GB/s, 674.38 GB/s, 861.74 GB/s, 1.2115 TB/s, 1.5331 TB/s, 2.1173 TB/s, 2.5936 TB/s, 3.3395 TB/s, 3.8896 TB/s, 4.4835 TB/s, 4.7387 TB/s, 5.2846 TB/s, 4.6916 TB/s, 3.1331 TB/s, 2.7907 TB/s, 2.8443 TB/s, 2.8789 TB/s, 2.9176 TB/s, 2.9366 TB/s, 2.9583 TB/s, 2.9836 TB/s]
        load: [1.5683 GB/s, 2.3216 GB/s, 3.098 GB/s, 4.6089 GB/s, 6.1938 GB/s, 9.1381 GB/s, 12.345 GB/s, 15.478 GB/s, 17.002 GB/s, 19.735 GB/s, 33.626 GB/s, 50.104 GB/s, 66.293 GB/s, 97.74 GB/s, 130.74 GB/s, 195.55 GB/s, 259.52 GB/s, 390.26 GB/s, 504.63 GB/s, 744.74 GB/s, 972.29 GB/s, 1.3836 TB/s, 1.7281 TB/s, 2.1997 TB/s, 2.6497 TB/s, 2.9993 TB/s, 3.392 TB/s, 2.2636 TB/s, 2.431 TB/s, 2.6246 TB/s, 2.7139 TB/s, 2.8424 TB/s, 2.9061 TB/s, 3.0136 TB/s, 3.0588 TB/s]
        streams: [3.1892 GB/s, 4.9772 GB/s, 6.2828 GB/s, 9.2935 GB/s, 12.414 GB/s, 14.876 GB/s, 19.339 GB/s, 23.84 GB/s, 23.788 GB/s, 57.082 GB/s, 62.558 GB/s, 96.415 GB/s, 128.7 GB/s, 220.74 GB/s, 290.95 GB/s, 380.13 GB/s, 568.6 GB/s, 839.5 GB/s, 1.0801 TB/s, 1.5174 TB/s, 1.5261 TB/s, 2.9461 TB/s, 3.522 TB/s, 4.253 TB/s, 5.21 TB/s, 5.915 TB/s, 6.2466 TB/s, 2.9027 TB/s, 2.7051 TB/s, 2.8454 TB/s, 2.863 TB/s, 2.931 TB/s, 2.9063 TB/s, 3.0063 TB/s, 3.0296 TB/s]
        triad: [4.1625 GB/s, 6.2006 GB/s, 8.2093 GB/s, 10.33 GB/s, 13.758 GB/s, 17.587 GB/s, 29.219 GB/s, 41.029 GB/s, 57.932 GB/s, 86.548 GB/s, 114.83 GB/s, 164.45 GB/s, 209.73 GB/s, 312.44 GB/s, 416.67 GB/s, 605.14 GB/s, 789.22 GB/s, 1.1596 TB/s, 1.5182 TB/s, 2.0865 TB/s, 2.5743 TB/s, 3.4753 TB/s, 4.1634 TB/s, 5.039 TB/s, 5.5306 TB/s, 6.0494 TB/s, 6.204 TB/s, 2.9599 TB/s, 2.8908 TB/s, 2.9268 TB/s, 2.9688 TB/s, 3.0113 TB/s, 3.0372 TB/s, 3.0657 TB/s, 3.0782 TB/s]
        update: [7.1248 GB/s, 9.3152 GB/s, 15.776 GB/s, 21.455 GB/s, 31.385 GB/s, 47.234 GB/s, 62.745 GB/s, 92.014 GB/s, 120.42 GB/s, 179.02 GB/s, 239.32 GB/s, 355.91 GB/s, 468.95 GB/s, 677.11 GB/s, 866.06 GB/s, 1.2069 TB/s, 1.5351 TB/s, 2.1425 TB/s, 2.6071 TB/s, 3.3532 TB/s, 3.87 TB/s, 4.3599 TB/s, 4.7314 TB/s, 4.4451 TB/s, 4.7237 TB/s, 4.9362 TB/s, 4.4274 TB/s, 2.8421 TB/s, 2.8681 TB/s, 2.9031 TB/s, 2.9269 TB/s, 2.9288 TB/s, 2.9467 TB/s, 2.9727 TB/s, 2.98 TB/s]
