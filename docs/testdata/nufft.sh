arrays 'om=6 * random(500, 2) - 3' 'x=np.complex64(random(256, 256))' 'sources=random(40, 2)' 'targets=9 * random(30, 2)' 'c=random(40)'

# A radial scan of 16 by 16 pixels, in BART's files.
python3 -c '
import numpy as np
radius, angle = np.arange(-8, 8, 0.5)[:, None], np.pi * np.arange(24) / 24
trajectory = np.stack([radius * np.cos(angle), radius * np.sin(angle), 0 * radius * angle])
for name, cells in ("traj", trajectory), ("ksp", np.exp(-(trajectory**2).sum(0, keepdims=True))):
    open(name + ".hdr", "w").write("# Dimensions\n" + " ".join(map(str, cells.shape)) + "\n")
    cells.astype(np.complex64).T.tofile(name + ".cfl")'
