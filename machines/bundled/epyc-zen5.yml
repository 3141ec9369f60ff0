stencilc format: 1
probe spread: 0.0895
model name: AMD EPYC
model type: AMD family 26 model 2
isa: x86
clock: 3.6125 GHz
sockets: 1
cores per socket: 2
threads per core: 1
NUMA domains per socket: 1
cores per NUMA domain: 2
FLOPs per cycle:
  SP: {total: 60.4, ADD: 35.2, MUL: 30.8, FMA: 60.4}
  DP: {total: 29.5, ADD: 16.2, MUL: 14.3, FMA: 29.5}
in-core model: !!omap
  - LLVM-MCA: -mcpu=native
core:
  vector bytes: 64
  vector registers: 32
  issue width: 4.43
  cycles per vector:
    f32:
      '**': 213
      add: 0.455
      add+fma: 0.812
      divide: 2.53
      exp: 106
      fma: 0.53
      log: 115
      mul: 0.52
      sin: 130
      sqrt: 4.56
      tanh: 576
    f64:
      '**': 281
      add: 0.494
      add+fma: 0.876
      divide: 4.01
      exp: 94
      fma: 0.542
      load: 0.532
      log: 83.8
      mul: 0.558
      sin: 264
      split load: 1.01
      split store: 2.52
      sqrt: 6.93
      store: 1.13
      tanh: 272
  latency:
    f64:
      add: 2.06
      fma: 4.27
overheads:
  call: 435.2 ns
  sweep: 25.804 ns
  row: 4.7837 ns
  fork: {2: 190.83 ns}
  barrier: {2: 1.582 us}
  shared line: 7.3451 ns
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
    upstream throughput: [51.7 B/cy, full-duplex]
    transfers overlap: true
    measured overlap: {loads: 3.47, transfers: 2.05, together: 4.41}
  - level: L3
    cache per group: {sets: 32768, ways: 16, cl_size: 64 B, replacement_policy: LRU, write_allocate: false, write_back: true}
    groups: 1
    cores per group: 2
    threads per group: 2
    effective size per group: 30411 KiB
    upstream throughput: [24.3 B/cy, full-duplex]
    transfers overlap: true
    measured overlap: {loads: 7.51, transfers: 5.56, together: 10.7}
  - level: MEM
    cores per group: 2
    upstream throughput: [full socket memory bandwidth, half-duplex]
    transfers overlap: false
    measured overlap: {loads: 16.6, transfers: 13.8, together: 40.1}
    penalty cycles per cacheline load: 0.237
    penalty cycles per cacheline store: 0.448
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
          copy: [298.26 GB/s, 596.51 GB/s]
          load: [366.09 GB/s, 732.17 GB/s]
          streams: [317.03 GB/s, 634.06 GB/s]
          triad: [456.02 GB/s, 912.04 GB/s]
          update: [352.85 GB/s, 705.7 GB/s]
    L2:
      1:
        cores: [1, 2]
        results:
          copy: [225.43 GB/s, 450.86 GB/s]
          load: [170.07 GB/s, 340.14 GB/s]
          streams: [171.84 GB/s, 343.68 GB/s]
          triad: [174.68 GB/s, 349.36 GB/s]
          update: [361.24 GB/s, 722.49 GB/s]
    L3:
      1:
        cores: [1, 2]
        results:
          copy: [83.237 GB/s, 156.22 GB/s]
          load: [90.151 GB/s, 191.04 GB/s]
          streams: [63.066 GB/s, 191.55 GB/s]
          triad: [88.45 GB/s, 174.59 GB/s]
          update: [207.15 GB/s, 132.99 GB/s]
    MEM:
      1:
        cores: [1, 2]
        results:
          copy: [33.533 GB/s, 24.878 GB/s]
          load: [31.523 GB/s, 32.574 GB/s]
          streams: [29.851 GB/s, 31.856 GB/s]
          triad: [28.103 GB/s, 35.425 GB/s]
          update: [51.4 GB/s, 55.639 GB/s]
  curves:
    - cores: 1
      working set: [8 KiB, 12 KiB, 16 KiB, 24 KiB, 32 KiB, 48 KiB, 64 KiB, 96 KiB, 128 KiB, 192 KiB, 256 KiB, 384 KiB, 512 KiB, 768 KiB, 1 MiB, 1536 KiB, 2 MiB, 3 MiB, 4 MiB, 6 MiB, 8 MiB, 12 MiB, 16 MiB, 24 MiB, 32 MiB, 48 MiB, 64 MiB, 96 MiB, 128 MiB, 256 MiB, 512 MiB]
      results:
        copy: [183.62 GB/s, 218.96 GB/s, 248.15 GB/s, 227.13 GB/s, 242.19 GB/s, 290.56 GB/s, 162.3 GB/s, 169.99 GB/s, 179.83 GB/s, 174.22 GB/s, 185.79 GB/s, 231.03 GB/s, 230.2 GB/s, 214.73 GB/s, 143.11 GB/s, 116.85 GB/s, 104.26 GB/s, 93.837 GB/s, 96.054 GB/s, 83.209 GB/s, 93.311 GB/s, 95.291 GB/s, 93.577 GB/s, 28.041 GB/s, 43.878 GB/s, 26.826 GB/s, 28.088 GB/s, 24.731 GB/s, 21.927 GB/s, 22.784 GB/s, 33.533 GB/s]
        load: [145.09 GB/s, 187.59 GB/s, 220.15 GB/s, 264.44 GB/s, 293.28 GB/s, 303.86 GB/s, 149.14 GB/s, 152.97 GB/s, 155.31 GB/s, 158.55 GB/s, 179.1 GB/s, 190.29 GB/s, 211.9 GB/s, 175.46 GB/s, 141.15 GB/s, 105.93 GB/s, 98.708 GB/s, 90.857 GB/s, 91.602 GB/s, 90.117 GB/s, 91.562 GB/s, 88.269 GB/s, 103.9 GB/s, 71.532 GB/s, 56.89 GB/s, 34.49 GB/s, 26.41 GB/s, 24.006 GB/s, 27.296 GB/s, 16.153 GB/s, 31.523 GB/s]
        streams: [115.31 GB/s, 121.72 GB/s, 187.18 GB/s, 238.32 GB/s, 271 GB/s, 261.54 GB/s, 136.95 GB/s, 145.8 GB/s, 150.22 GB/s, 155.22 GB/s, 163 GB/s, 162.25 GB/s, 166.97 GB/s, 160.62 GB/s, 146.59 GB/s, 73.207 GB/s, 97.434 GB/s, 89.73 GB/s, 91.262 GB/s, 63.05 GB/s, 88.127 GB/s, 76.768 GB/s, 74.2 GB/s, 65.98 GB/s, 37.836 GB/s, 41.611 GB/s, 34.178 GB/s, 25.03 GB/s, 21.249 GB/s, 20.201 GB/s, 29.851 GB/s]
        triad: [174.59 GB/s, 219.53 GB/s, 256.77 GB/s, 308.37 GB/s, 344.8 GB/s, 355.91 GB/s, 155.61 GB/s, 158.88 GB/s, 160.43 GB/s, 163.77 GB/s, 191.2 GB/s, 178.9 GB/s, 179.01 GB/s, 217.19 GB/s, 144.28 GB/s, 70.094 GB/s, 98.045 GB/s, 92.776 GB/s, 89.498 GB/s, 88.418 GB/s, 88.128 GB/s, 70.164 GB/s, 105.89 GB/s, 79.886 GB/s, 43.499 GB/s, 44.636 GB/s, 36.516 GB/s, 32.153 GB/s, 28.777 GB/s, 22.112 GB/s, 28.103 GB/s]
        update: [271.19 GB/s, 249.43 GB/s, 263.34 GB/s, 297.7 GB/s, 304.86 GB/s, 316.32 GB/s, 325.95 GB/s, 335.13 GB/s, 341.99 GB/s, 332.44 GB/s, 346.97 GB/s, 347.61 GB/s, 364.9 GB/s, 321.64 GB/s, 230.63 GB/s, 199.55 GB/s, 211.99 GB/s, 212.08 GB/s, 206.67 GB/s, 207.06 GB/s, 206.88 GB/s, 206.07 GB/s, 199.95 GB/s, 86.605 GB/s, 56.749 GB/s, 41.427 GB/s, 54.759 GB/s, 31.83 GB/s, 36.354 GB/s, 39.279 GB/s, 51.4 GB/s]
    - cores: 2
      working set: [8 KiB, 12 KiB, 16 KiB, 24 KiB, 32 KiB, 48 KiB, 64 KiB, 96 KiB, 128 KiB, 192 KiB, 256 KiB, 384 KiB, 512 KiB, 768 KiB, 1 MiB, 1536 KiB, 2 MiB, 3 MiB, 4 MiB, 6 MiB, 8 MiB, 12 MiB, 16 MiB, 24 MiB, 32 MiB, 48 MiB, 64 MiB, 96 MiB, 128 MiB, 256 MiB, 512 MiB]
      results:
        copy: [4.306 GB/s, 6.6048 GB/s, 8.7894 GB/s, 15.285 GB/s, 18.671 GB/s, 23.277 GB/s, 31.649 GB/s, 47.92 GB/s, 60.66 GB/s, 99.07 GB/s, 111.35 GB/s, 152.73 GB/s, 167.41 GB/s, 202.34 GB/s, 260.66 GB/s, 188.48 GB/s, 166.32 GB/s, 168.77 GB/s, 170.08 GB/s, 166.19 GB/s, 153.46 GB/s, 153.16 GB/s, 165.06 GB/s, 171.43 GB/s, 146.33 GB/s, 58.482 GB/s, 74.2 GB/s, 64.707 GB/s, 35.955 GB/s, 31.184 GB/s, 24.876 GB/s]
        load: [4.4131 GB/s, 6.4226 GB/s, 9.4575 GB/s, 13.096 GB/s, 15.763 GB/s, 28.891 GB/s, 34.129 GB/s, 52.594 GB/s, 51.157 GB/s, 87.053 GB/s, 109.72 GB/s, 143.99 GB/s, 149.71 GB/s, 166.31 GB/s, 240.38 GB/s, 245.47 GB/s, 148.27 GB/s, 155.9 GB/s, 13.597 GB/s, 167.67 GB/s, 146.06 GB/s, 186.49 GB/s, 59.968 GB/s, 199.49 GB/s, 180.3 GB/s, 89.029 GB/s, 18.865 GB/s, 27.624 GB/s, 46.464 GB/s, 37.096 GB/s, 32.571 GB/s]
        streams: [4.9974 GB/s, 7.2655 GB/s, 10.121 GB/s, 15.272 GB/s, 17.268 GB/s, 27.944 GB/s, 26.413 GB/s, 49.213 GB/s, 71.153 GB/s, 96.368 GB/s, 109.09 GB/s, 116.36 GB/s, 158.56 GB/s, 194.7 GB/s, 226.87 GB/s, 34.254 GB/s, 226.47 GB/s, 175.19 GB/s, 171.06 GB/s, 169.63 GB/s, 170.66 GB/s, 186.98 GB/s, 155.46 GB/s, 96.368 GB/s, 132.13 GB/s, 45.992 GB/s, 39.083 GB/s, 39.504 GB/s, 53.203 GB/s, 55.499 GB/s, 31.853 GB/s]
        triad: [4.4884 GB/s, 7.6425 GB/s, 10.403 GB/s, 16.32 GB/s, 13.599 GB/s, 28.9 GB/s, 32.847 GB/s, 35.747 GB/s, 65.011 GB/s, 78.801 GB/s, 77.681 GB/s, 136.81 GB/s, 156.83 GB/s, 197.09 GB/s, 221.37 GB/s, 205.76 GB/s, 200.59 GB/s, 131.79 GB/s, 181.16 GB/s, 147.61 GB/s, 130.48 GB/s, 170.78 GB/s, 169.55 GB/s, 161.04 GB/s, 187.46 GB/s, 120.79 GB/s, 79.984 GB/s, 62.962 GB/s, 59.956 GB/s, 37.159 GB/s, 35.421 GB/s]
        update: [10.087 GB/s, 14.609 GB/s, 18.856 GB/s, 19.259 GB/s, 25.617 GB/s, 35.846 GB/s, 50.57 GB/s, 66.81 GB/s, 100.46 GB/s, 120.98 GB/s, 20.08 GB/s, 227.22 GB/s, 264.09 GB/s, 335.43 GB/s, 431.39 GB/s, 379.94 GB/s, 386.33 GB/s, 329.15 GB/s, 292.07 GB/s, 330.35 GB/s, 326.28 GB/s, 131.87 GB/s, 406.16 GB/s, 334.78 GB/s, 166.37 GB/s, 81.197 GB/s, 56.491 GB/s, 53.129 GB/s, 75.98 GB/s, 58.823 GB/s, 55.634 GB/s]
