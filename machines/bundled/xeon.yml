stencilc format: 1
probe spread: 0.248
model name: Intel(R) Xeon(R) Processor
model type: Intel family 6 model 143
isa: x86
clock: 2.4857 GHz
sockets: 1
cores per socket: 16
threads per core: 1
NUMA domains per socket: 1
cores per NUMA domain: 16
FLOPs per cycle:
  SP: {total: 60, ADD: 31.4, MUL: 30.8, FMA: 60}
  DP: {total: 32.1, ADD: 16.8, MUL: 15.5, FMA: 32.1}
in-core model: !!omap
  - LLVM-MCA: -mcpu=sapphirerapids
core:
  vector bytes: 64
  vector registers: 32
  issue width: 5.47
  cycles per vector:
    f32:
      '**': 146
      add: 0.51
      add+fma: 1.27
      divide: 10.1
      exp: 16.4
      fma: 0.533
      log: 21.5
      mul: 0.519
      sin: 14.7
      sqrt: 11.6
      tanh: 26.6
    f64:
      '**': 391
      add: 0.476
      add+fma: 1.2
      divide: 16
      exp: 21.4
      fma: 0.499
      load: 0.597
      log: 25.6
      mul: 0.517
      sin: 18
      split load: 1.21
      split store: 2.49
      sqrt: 24
      store: 1.11
      tanh: 33.9
  latency:
    f64:
      add: 2.04
      fma: 4.02
overheads:
  call: 581.93 ns
  sweep: 37.068 ns
  row: 9.0069 ns
  fork: {2: 434.76 ns, 4: 543.37 ns, 8: 496.78 ns, 16: 161.15 ns}
  barrier: {2: 1.3552 us, 4: 2.3286 us, 8: 2.8282 us, 16: 4.3455 us}
  shared line: 12.849 ns
overlap:
  crowding: {one core: 1.02, all cores: 1.44}
  loads: 1.1
  transfers: 0.96
  near transfers after loads: 0.38
  far transfers after loads: 0
  memory after loads: {one core: 0.78, all cores: 0.67}
  transfers after arithmetic: 0.11
  waiting loads: 0.14
  waiting line: 0.46
  split store miss: 10.63
  power: 4.67
  blocked in time: 0
  row: 0.34
  row instructions: 1.26
  barrier: 1.54
  shared line: 1.34
cacheline size: 64 B
memory hierarchy:
  - level: L1
    cache per group: {sets: 64, ways: 12, cl_size: 64 B, replacement_policy: LRU, write_allocate: true, write_back: true, load_from: L2, store_to: L2}
    groups: 16
    cores per group: 1
    threads per group: 1
    effective size per group: 48 KiB
    transfers overlap: true
  - level: L2
    cache per group: {sets: 2048, ways: 16, cl_size: 64 B, replacement_policy: LRU, write_allocate: true, write_back: true, load_from: L3, store_to: L3, victims_to: L3}
    groups: 16
    cores per group: 1
    threads per group: 1
    effective size per group: 2 MiB
    upstream throughput: [41.8 B/cy, half-duplex]
    transfers overlap: true
  - level: L3
    cache per group: {sets: 114688, ways: 15, cl_size: 64 B, replacement_policy: LRU, write_allocate: false, write_back: true}
    groups: 1
    cores per group: 16
    threads per group: 16
    effective size per group: 29053 KiB
    upstream throughput: [8.65 B/cy, full-duplex]
    transfers overlap: false
  - level: MEM
    cores per group: 16
    upstream throughput: [full socket memory bandwidth, half-duplex]
    transfers overlap: false
    penalty cycles per cacheline load: 3.68
    penalty cycles per cacheline store: 1.09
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
        cores: [1, 2, 4, 8, 16]
        results:
          copy: [164.45 GB/s, 328.89 GB/s, 657.79 GB/s, 1.3156 TB/s, 2.6311 TB/s]
          load: [215.73 GB/s, 431.47 GB/s, 862.93 GB/s, 1.7259 TB/s, 3.4517 TB/s]
          streams: [174.45 GB/s, 348.9 GB/s, 697.8 GB/s, 1.3956 TB/s, 2.7912 TB/s]
          triad: [256.78 GB/s, 513.56 GB/s, 1.0271 TB/s, 2.0542 TB/s, 4.1084 TB/s]
          update: [204.63 GB/s, 409.26 GB/s, 818.52 GB/s, 1.637 TB/s, 3.2741 TB/s]
    L2:
      1:
        cores: [1, 2, 4, 8, 16]
        results:
          copy: [59.268 GB/s, 118.54 GB/s, 237.07 GB/s, 474.14 GB/s, 948.28 GB/s]
          load: [112.42 GB/s, 224.83 GB/s, 449.66 GB/s, 899.33 GB/s, 1.7987 TB/s]
          streams: [104.89 GB/s, 209.78 GB/s, 419.57 GB/s, 839.14 GB/s, 1.6783 TB/s]
          triad: [91.774 GB/s, 183.55 GB/s, 367.1 GB/s, 734.19 GB/s, 1.4684 TB/s]
          update: [69.924 GB/s, 139.85 GB/s, 279.7 GB/s, 559.39 GB/s, 1.1188 TB/s]
    L3:
      1:
        cores: [1, 2, 4, 8, 16]
        results:
          copy: [21.323 GB/s, 38.646 GB/s, 74.89 GB/s, 127.99 GB/s, 243.38 GB/s]
          load: [23.485 GB/s, 48.597 GB/s, 91.757 GB/s, 166.46 GB/s, 250.36 GB/s]
          streams: [21.424 GB/s, 42.181 GB/s, 87.528 GB/s, 165.55 GB/s, 237.55 GB/s]
          triad: [21.26 GB/s, 42.575 GB/s, 80.809 GB/s, 159.4 GB/s, 218.25 GB/s]
          update: [39.451 GB/s, 77.262 GB/s, 141.63 GB/s, 292.3 GB/s, 496.61 GB/s]
    MEM:
      1:
        cores: [1, 2, 4, 8, 16]
        results:
          copy: [11.133 GB/s, 19.714 GB/s, 35.757 GB/s, 56.336 GB/s, 86.982 GB/s]
          load: [13.56 GB/s, 26.363 GB/s, 46.419 GB/s, 80.976 GB/s, 124.13 GB/s]
          streams: [17.544 GB/s, 34.686 GB/s, 62.312 GB/s, 98.92 GB/s, 142.49 GB/s]
          triad: [15.852 GB/s, 28.562 GB/s, 49.318 GB/s, 79.594 GB/s, 115.63 GB/s]
          update: [21.046 GB/s, 41.171 GB/s, 69.352 GB/s, 100.92 GB/s, 139.08 GB/s]
  curves:
    - cores: 1
      working set: [8 KiB, 12 KiB, 16 KiB, 24 KiB, 32 KiB, 48 KiB, 64 KiB, 96 KiB, 128 KiB, 192 KiB, 256 KiB, 384 KiB, 512 KiB, 768 KiB, 1 MiB, 1536 KiB, 2 MiB, 3 MiB, 4 MiB, 6 MiB, 8 MiB, 12 MiB, 16 MiB, 24 MiB, 32 MiB, 48 MiB, 64 MiB, 96 MiB, 128 MiB, 192 MiB, 256 MiB, 512 MiB]
      results:
        copy: [99.226 GB/s, 112.09 GB/s, 106.53 GB/s, 131.76 GB/s, 125.43 GB/s, 128.15 GB/s, 59.331 GB/s, 60.495 GB/s, 58.754 GB/s, 59.787 GB/s, 60.402 GB/s, 61.112 GB/s, 61.826 GB/s, 62.177 GB/s, 58.649 GB/s, 58.647 GB/s, 40.721 GB/s, 22.272 GB/s, 20.686 GB/s, 21.24 GB/s, 21.158 GB/s, 21.322 GB/s, 20.643 GB/s, 13.106 GB/s, 12.596 GB/s, 11.741 GB/s, 11.711 GB/s, 11.215 GB/s, 11.479 GB/s, 10.588 GB/s, 10.328 GB/s, 11.133 GB/s]
        load: [87.504 GB/s, 113.92 GB/s, 134.61 GB/s, 162.77 GB/s, 183.12 GB/s, 172.02 GB/s, 104.52 GB/s, 108.96 GB/s, 111.77 GB/s, 114.17 GB/s, 115.16 GB/s, 116.54 GB/s, 116.9 GB/s, 117.44 GB/s, 116.17 GB/s, 98.01 GB/s, 53.19 GB/s, 27.363 GB/s, 24.381 GB/s, 23.922 GB/s, 23.563 GB/s, 23.483 GB/s, 23.892 GB/s, 20.154 GB/s, 19.277 GB/s, 14.538 GB/s, 13.261 GB/s, 13.437 GB/s, 13.432 GB/s, 13.361 GB/s, 13.401 GB/s, 13.56 GB/s]
        streams: [69.226 GB/s, 90.149 GB/s, 109.69 GB/s, 138.33 GB/s, 155.02 GB/s, 138.61 GB/s, 93.128 GB/s, 98.063 GB/s, 100.13 GB/s, 103.05 GB/s, 104.41 GB/s, 101.81 GB/s, 106.51 GB/s, 107.08 GB/s, 106.21 GB/s, 102.82 GB/s, 51.961 GB/s, 23.919 GB/s, 21.446 GB/s, 21.728 GB/s, 21.861 GB/s, 21.423 GB/s, 21.776 GB/s, 20.882 GB/s, 17.904 GB/s, 17.7 GB/s, 17.718 GB/s, 18.131 GB/s, 17.336 GB/s, 17.301 GB/s, 17.069 GB/s, 17.544 GB/s]
        triad: [110.43 GB/s, 137.46 GB/s, 167.28 GB/s, 185.09 GB/s, 196.91 GB/s, 188.59 GB/s, 83.21 GB/s, 82.912 GB/s, 87.888 GB/s, 87.992 GB/s, 89.185 GB/s, 90.829 GB/s, 89.081 GB/s, 90.193 GB/s, 85.361 GB/s, 84.915 GB/s, 44.744 GB/s, 24.872 GB/s, 22.747 GB/s, 22.414 GB/s, 22.539 GB/s, 21.259 GB/s, 21.153 GB/s, 20.297 GB/s, 16.827 GB/s, 15.973 GB/s, 15.518 GB/s, 15.054 GB/s, 15.769 GB/s, 15.884 GB/s, 15.316 GB/s, 15.852 GB/s]
        update: [116.07 GB/s, 128.27 GB/s, 165.52 GB/s, 177.27 GB/s, 181.07 GB/s, 176.38 GB/s, 69.008 GB/s, 69.669 GB/s, 69.192 GB/s, 69.229 GB/s, 69.44 GB/s, 70.04 GB/s, 70.23 GB/s, 70.151 GB/s, 69.68 GB/s, 67.117 GB/s, 69.213 GB/s, 42.15 GB/s, 41 GB/s, 40.751 GB/s, 41.113 GB/s, 39.449 GB/s, 39.777 GB/s, 30.154 GB/s, 26.841 GB/s, 21.957 GB/s, 20.724 GB/s, 20.632 GB/s, 22.257 GB/s, 21.861 GB/s, 21.796 GB/s, 21.045 GB/s]
    - cores: 16
      working set: [8 KiB, 12 KiB, 16 KiB, 24 KiB, 32 KiB, 48 KiB, 64 KiB, 96 KiB, 128 KiB, 192 KiB, 256 KiB, 384 KiB, 512 KiB, 768 KiB, 1 MiB, 1536 KiB, 2 MiB, 3 MiB, 4 MiB, 6 MiB, 8 MiB, 12 MiB, 16 MiB, 24 MiB, 32 MiB, 48 MiB, 64 MiB, 96 MiB, 128 MiB, 192 MiB, 256 MiB, 512 MiB]
      results:
        copy: [1.7375 GB/s, 2.6714 GB/s, 3.5398 GB/s, 5.3869 GB/s, 7.4769 GB/s, 10.497 GB/s, 13.758 GB/s, 20.633 GB/s, 27.896 GB/s, 42.417 GB/s, 56.102 GB/s, 83.312 GB/s, 110.17 GB/s, 156.32 GB/s, 180.21 GB/s, 237.66 GB/s, 280.76 GB/s, 343.55 GB/s, 412.14 GB/s, 551.75 GB/s, 524.29 GB/s, 629.84 GB/s, 610.1 GB/s, 167.66 GB/s, 485.6 GB/s, 151.86 GB/s, 226.33 GB/s, 151.78 GB/s, 107.93 GB/s, 97.223 GB/s, 87.549 GB/s, 86.92 GB/s]
        load: [1.7705 GB/s, 2.7059 GB/s, 3.1692 GB/s, 5.1103 GB/s, 7.0688 GB/s, 10.828 GB/s, 14.271 GB/s, 21.231 GB/s, 28.033 GB/s, 36.758 GB/s, 56.563 GB/s, 83.077 GB/s, 108.57 GB/s, 164.12 GB/s, 199.16 GB/s, 272.12 GB/s, 344.38 GB/s, 439.06 GB/s, 554.15 GB/s, 718.21 GB/s, 870.04 GB/s, 1.0508 TB/s, 1.1069 TB/s, 1.2604 TB/s, 862.77 GB/s, 238.32 GB/s, 245.56 GB/s, 226.86 GB/s, 202.17 GB/s, 153.12 GB/s, 139.52 GB/s, 124.01 GB/s]
        streams: [2.0097 GB/s, 2.0097 GB/s, 4.0231 GB/s, 6.0418 GB/s, 7.8812 GB/s, 9.9804 GB/s, 14.349 GB/s, 22.412 GB/s, 28.342 GB/s, 42.075 GB/s, 55.683 GB/s, 86.255 GB/s, 111.78 GB/s, 148.75 GB/s, 189.83 GB/s, 245.89 GB/s, 341.51 GB/s, 429.52 GB/s, 570.7 GB/s, 699.62 GB/s, 817.46 GB/s, 805.88 GB/s, 1.0482 TB/s, 1.235 TB/s, 809.07 GB/s, 223.6 GB/s, 213.51 GB/s, 238.18 GB/s, 228.25 GB/s, 170.41 GB/s, 156.73 GB/s, 142.33 GB/s]
        triad: [1.7437 GB/s, 2.854 GB/s, 3.5505 GB/s, 5.3159 GB/s, 6.7983 GB/s, 11.3 GB/s, 15.074 GB/s, 21.603 GB/s, 28.946 GB/s, 44.024 GB/s, 56.934 GB/s, 82.417 GB/s, 113.04 GB/s, 150.52 GB/s, 183.47 GB/s, 255.29 GB/s, 308.59 GB/s, 445.88 GB/s, 543.13 GB/s, 653.09 GB/s, 727.57 GB/s, 905.55 GB/s, 955.15 GB/s, 1.0345 TB/s, 828.32 GB/s, 255.25 GB/s, 226.18 GB/s, 219.46 GB/s, 182.26 GB/s, 133.26 GB/s, 117.03 GB/s, 115.52 GB/s]
        update: [3.6926 GB/s, 5.4044 GB/s, 7.206 GB/s, 11.085 GB/s, 13.959 GB/s, 20.502 GB/s, 27.373 GB/s, 40.849 GB/s, 54.615 GB/s, 79.415 GB/s, 105.26 GB/s, 147.19 GB/s, 190.81 GB/s, 257.35 GB/s, 314.74 GB/s, 423.03 GB/s, 503.05 GB/s, 559.23 GB/s, 577 GB/s, 684.92 GB/s, 770.01 GB/s, 798.88 GB/s, 875.23 GB/s, 883.77 GB/s, 827.01 GB/s, 269.92 GB/s, 430.82 GB/s, 424.6 GB/s, 205.45 GB/s, 146.9 GB/s, 131.99 GB/s, 139.01 GB/s]
