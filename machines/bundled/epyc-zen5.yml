stencilc format: 1
probe spread: 0.0959
model name: AMD EPYC
model type: AMD family 26 model 2
isa: x86
clock: 3.4289 GHz
sockets: 1
cores per socket: 2
threads per core: 1
NUMA domains per socket: 1
cores per NUMA domain: 2
FLOPs per cycle:
  SP: {total: 55.3, ADD: 33, MUL: 30.9, FMA: 55.3}
  DP: {total: 30.7, ADD: 16.5, MUL: 15.8, FMA: 30.7}
in-core model: !!omap
  - LLVM-MCA: -mcpu=native
core:
  vector bytes: 64
  vector registers: 32
  issue width: 4.71
  cycles per vector:
    f32:
      '**': 205
      add: 0.485
      add+fma: 0.873
      divide: 2.35
      exp: 12.9
      fma: 0.579
      log: 14.2
      mul: 0.517
      sin: 11.2
      sqrt: 4
      tanh: 22.2
    f64:
      '**': 261
      add: 0.485
      add+fma: 0.884
      divide: 3.85
      exp: 17.6
      fma: 0.522
      load: 0.489
      log: 18.1
      mul: 0.506
      sin: 15.2
      split load: 0.977
      split store: 2.07
      sqrt: 8.73
      store: 1.05
      tanh: 27.1
  latency:
    f64:
      add: 1.99
      fma: 3.93
overheads:
  call: 375.45 ns
  sweep: 25.554 ns
  row: 4.7433 ns
  fork: {2: 413.34 ns}
  barrier: {2: 1.2717 us}
  shared line: 8.5934 ns
cacheline size: 64 B
memory hierarchy:
  - level: L1
    cache per group: {sets: 64, ways: 12, cl_size: 64 B, replacement_policy: LRU, write_allocate: true, write_back: true, load_from: L2, store_to: L2}
    groups: 2
    cores per group: 1
    threads per group: 1
    effective size per group: 48 KiB
    transfers overlap: true
  - level: L2
    cache per group: {sets: 1024, ways: 16, cl_size: 64 B, replacement_policy: LRU, write_allocate: true, write_back: true, load_from: L3, store_to: L3, victims_to: L3}
    groups: 2
    cores per group: 1
    threads per group: 1
    effective size per group: 1 MiB
    upstream throughput: [49.1 B/cy, full-duplex]
    transfers overlap: true
  - level: L3
    cache per group: {sets: 32768, ways: 16, cl_size: 64 B, replacement_policy: LRU, write_allocate: false, write_back: true}
    groups: 1
    cores per group: 2
    threads per group: 2
    effective size per group: 32 MiB
    upstream throughput: [27.3 B/cy, full-duplex]
    transfers overlap: false
  - level: MEM
    cores per group: 2
    upstream throughput: [full socket memory bandwidth, half-duplex]
    transfers overlap: false
    penalty cycles per cacheline load: 3.4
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
        cores: [1, 2]
        results:
          copy: [301.74 GB/s, 603.48 GB/s]
          load: [374.85 GB/s, 749.69 GB/s]
          streams: [315.59 GB/s, 631.18 GB/s]
          triad: [445.92 GB/s, 891.85 GB/s]
          update: [331.03 GB/s, 662.07 GB/s]
    L2:
      1:
        cores: [1, 2]
        results:
          copy: [170.76 GB/s, 341.53 GB/s]
          load: [168.75 GB/s, 337.51 GB/s]
          streams: [165.63 GB/s, 331.25 GB/s]
          triad: [170.03 GB/s, 340.06 GB/s]
          update: [333.62 GB/s, 667.24 GB/s]
    L3:
      1:
        cores: [1, 2]
        results:
          copy: [89.114 GB/s, 180.34 GB/s]
          load: [106.94 GB/s, 183.57 GB/s]
          streams: [91.326 GB/s, 190.09 GB/s]
          triad: [88.537 GB/s, 201.31 GB/s]
          update: [178.92 GB/s, 374.87 GB/s]
    MEM:
      1:
        cores: [1, 2]
        results:
          copy: [27.794 GB/s, 71.166 GB/s]
          load: [26.437 GB/s, 76.942 GB/s]
          streams: [23.961 GB/s, 71.44 GB/s]
          triad: [22.663 GB/s, 61.964 GB/s]
          update: [47.246 GB/s, 101.13 GB/s]
  curves:
    - cores: 1
      working set: [8 KiB, 12 KiB, 16 KiB, 24 KiB, 32 KiB, 48 KiB, 64 KiB, 96 KiB, 128 KiB, 192 KiB, 256 KiB, 384 KiB, 512 KiB, 768 KiB, 1 MiB, 1536 KiB, 2 MiB, 3 MiB, 4 MiB, 6 MiB, 8 MiB, 12 MiB, 16 MiB, 24 MiB, 32 MiB, 48 MiB, 64 MiB, 96 MiB, 128 MiB, 256 MiB, 512 MiB]
      results:
        copy: [178.61 GB/s, 212.66 GB/s, 239.47 GB/s, 229.68 GB/s, 247.73 GB/s, 269.28 GB/s, 157 GB/s, 164.11 GB/s, 166.32 GB/s, 163.68 GB/s, 164.59 GB/s, 194.72 GB/s, 226.84 GB/s, 185.34 GB/s, 145.07 GB/s, 111.03 GB/s, 100.27 GB/s, 92.482 GB/s, 92.938 GB/s, 89.081 GB/s, 99.912 GB/s, 92.745 GB/s, 102 GB/s, 62.153 GB/s, 50.848 GB/s, 32.619 GB/s, 30.21 GB/s, 28.07 GB/s, 27.932 GB/s, 29.527 GB/s, 27.794 GB/s]
        load: [147.91 GB/s, 191.01 GB/s, 224.08 GB/s, 269.72 GB/s, 300.42 GB/s, 310.59 GB/s, 149.73 GB/s, 155.7 GB/s, 160.25 GB/s, 164.32 GB/s, 166.71 GB/s, 187.96 GB/s, 217.88 GB/s, 193.82 GB/s, 141.9 GB/s, 109.27 GB/s, 104.79 GB/s, 97.163 GB/s, 104.33 GB/s, 106.89 GB/s, 108 GB/s, 107.19 GB/s, 104.12 GB/s, 89.721 GB/s, 49.072 GB/s, 27.203 GB/s, 43.991 GB/s, 35.273 GB/s, 33.107 GB/s, 30.271 GB/s, 26.437 GB/s]
        streams: [114.45 GB/s, 156.76 GB/s, 187.83 GB/s, 238.07 GB/s, 274.82 GB/s, 272.33 GB/s, 142.76 GB/s, 152.28 GB/s, 151.81 GB/s, 163.19 GB/s, 164.7 GB/s, 167.33 GB/s, 165.29 GB/s, 167.34 GB/s, 120.91 GB/s, 103.3 GB/s, 98.257 GB/s, 92.749 GB/s, 87.136 GB/s, 91.292 GB/s, 91.705 GB/s, 89.646 GB/s, 91.129 GB/s, 64.769 GB/s, 39.698 GB/s, 40.715 GB/s, 33.199 GB/s, 29.882 GB/s, 27.933 GB/s, 24.259 GB/s, 23.961 GB/s]
        taps: [48.453 GB/s, 52.026 GB/s, 53.567 GB/s, 55.583 GB/s, 56.427 GB/s, 55.301 GB/s, 51.682 GB/s, 46.017 GB/s, 53.702 GB/s, 51.886 GB/s, 52.39 GB/s, 51.879 GB/s, 52.505 GB/s, 52.158 GB/s, 50.94 GB/s, 52.163 GB/s, 45.205 GB/s, 48.395 GB/s, 48.078 GB/s, 50.97 GB/s, 48.866 GB/s, 48.096 GB/s, 36.031 GB/s, 21.343 GB/s, 19.343 GB/s, 16.537 GB/s, 16.361 GB/s, 17.239 GB/s, 16.608 GB/s, 15.448 GB/s, 15.792 GB/s]
        triad: [169.68 GB/s, 219.38 GB/s, 248.36 GB/s, 304.66 GB/s, 324.65 GB/s, 346.03 GB/s, 152.44 GB/s, 154.54 GB/s, 156.71 GB/s, 158.7 GB/s, 160.32 GB/s, 173.8 GB/s, 175.87 GB/s, 165.15 GB/s, 131.1 GB/s, 102.82 GB/s, 95.512 GB/s, 90.02 GB/s, 88.771 GB/s, 88.505 GB/s, 101.87 GB/s, 103.43 GB/s, 98.156 GB/s, 65.379 GB/s, 53.801 GB/s, 46.042 GB/s, 33.679 GB/s, 33.579 GB/s, 30.439 GB/s, 23.12 GB/s, 22.663 GB/s]
        update: [263.89 GB/s, 232.88 GB/s, 253.56 GB/s, 282.43 GB/s, 288.65 GB/s, 316 GB/s, 313.05 GB/s, 321.72 GB/s, 334.32 GB/s, 331.55 GB/s, 341.26 GB/s, 350.38 GB/s, 370.17 GB/s, 341.5 GB/s, 221.58 GB/s, 198.39 GB/s, 197.82 GB/s, 186.32 GB/s, 183.58 GB/s, 178.85 GB/s, 182.54 GB/s, 175.34 GB/s, 110.21 GB/s, 84.151 GB/s, 66.252 GB/s, 49.772 GB/s, 46.224 GB/s, 46.693 GB/s, 51.171 GB/s, 41.065 GB/s, 47.246 GB/s]
    - cores: 2
      working set: [8 KiB, 12 KiB, 16 KiB, 24 KiB, 32 KiB, 48 KiB, 64 KiB, 96 KiB, 128 KiB, 192 KiB, 256 KiB, 384 KiB, 512 KiB, 768 KiB, 1 MiB, 1536 KiB, 2 MiB, 3 MiB, 4 MiB, 6 MiB, 8 MiB, 12 MiB, 16 MiB, 24 MiB, 32 MiB, 48 MiB, 64 MiB, 96 MiB, 128 MiB, 256 MiB, 512 MiB]
      results:
        copy: [6.3149 GB/s, 9.4218 GB/s, 12.118 GB/s, 17.833 GB/s, 23.752 GB/s, 31.391 GB/s, 42.17 GB/s, 60.242 GB/s, 75.925 GB/s, 107.45 GB/s, 124.39 GB/s, 165.15 GB/s, 185 GB/s, 234.66 GB/s, 276.94 GB/s, 319.27 GB/s, 219.91 GB/s, 187.88 GB/s, 198.24 GB/s, 188.55 GB/s, 180.05 GB/s, 177.05 GB/s, 181 GB/s, 181.64 GB/s, 180.03 GB/s, 131.36 GB/s, 108.93 GB/s, 75.896 GB/s, 68.075 GB/s, 58.283 GB/s, 71.154 GB/s]
        load: [4.9731 GB/s, 7.3998 GB/s, 10.138 GB/s, 15.819 GB/s, 21.274 GB/s, 31.87 GB/s, 41.271 GB/s, 61.481 GB/s, 70.858 GB/s, 96.865 GB/s, 111.05 GB/s, 148.91 GB/s, 175.82 GB/s, 217.53 GB/s, 262.71 GB/s, 227.4 GB/s, 221.37 GB/s, 189.35 GB/s, 183.54 GB/s, 176.35 GB/s, 176.39 GB/s, 180.16 GB/s, 176.47 GB/s, 182.25 GB/s, 187.39 GB/s, 140.71 GB/s, 96.154 GB/s, 57.501 GB/s, 57.08 GB/s, 51.994 GB/s, 76.928 GB/s]
        streams: [5.1523 GB/s, 8.5003 GB/s, 10.49 GB/s, 15.621 GB/s, 20.74 GB/s, 31.192 GB/s, 40.634 GB/s, 54.806 GB/s, 63.624 GB/s, 89.676 GB/s, 116.51 GB/s, 148.12 GB/s, 171.88 GB/s, 207.03 GB/s, 238.94 GB/s, 260.08 GB/s, 207.84 GB/s, 188.4 GB/s, 188.22 GB/s, 182.18 GB/s, 180.77 GB/s, 186.44 GB/s, 204 GB/s, 203.57 GB/s, 195.14 GB/s, 152.01 GB/s, 102.17 GB/s, 84.823 GB/s, 84.13 GB/s, 58.914 GB/s, 71.428 GB/s]
        taps: [6.1458 GB/s, 9.1306 GB/s, 11.247 GB/s, 16.213 GB/s, 21.504 GB/s, 28.027 GB/s, 31.966 GB/s, 45.395 GB/s, 51.853 GB/s, 63.823 GB/s, 72.129 GB/s, 81.072 GB/s, 88.445 GB/s, 94.167 GB/s, 96.464 GB/s, 96.578 GB/s, 84.653 GB/s, 102.58 GB/s, 101.98 GB/s, 101.94 GB/s, 103.27 GB/s, 104.35 GB/s, 104.09 GB/s, 96.258 GB/s, 92.447 GB/s, 47.039 GB/s, 42.799 GB/s, 32.859 GB/s, 33.296 GB/s, 33.306 GB/s, 32.755 GB/s]
        triad: [6.2328 GB/s, 8.8767 GB/s, 11.695 GB/s, 17.203 GB/s, 23.178 GB/s, 32.933 GB/s, 43.646 GB/s, 58.454 GB/s, 72.698 GB/s, 99.133 GB/s, 120.27 GB/s, 152.73 GB/s, 184.66 GB/s, 213.7 GB/s, 233.44 GB/s, 285.95 GB/s, 227.66 GB/s, 197 GB/s, 187.01 GB/s, 182.29 GB/s, 183.29 GB/s, 197.22 GB/s, 204.63 GB/s, 194.86 GB/s, 203.27 GB/s, 127.44 GB/s, 93.309 GB/s, 82.7 GB/s, 77.231 GB/s, 71.735 GB/s, 61.954 GB/s]
        update: [12.016 GB/s, 17.795 GB/s, 23.775 GB/s, 28.266 GB/s, 37.475 GB/s, 56.157 GB/s, 69.563 GB/s, 101.75 GB/s, 122.59 GB/s, 164.22 GB/s, 201.61 GB/s, 276.36 GB/s, 314.7 GB/s, 372.19 GB/s, 465.06 GB/s, 449.95 GB/s, 385.05 GB/s, 346.94 GB/s, 375.86 GB/s, 356.76 GB/s, 380.78 GB/s, 367.77 GB/s, 382.04 GB/s, 364.6 GB/s, 338.96 GB/s, 189.71 GB/s, 132.29 GB/s, 106.6 GB/s, 116.69 GB/s, 96.48 GB/s, 101.12 GB/s]
