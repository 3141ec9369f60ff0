stencilc sas eval sphere --q 0.001..0.02:60 --set radius=2100 --set radius_pd=0.05 --set scale=0.006 --out intensity.npy
python3 -c '
import numpy as np
intensity = np.load("intensity.npy")
np.savetxt("latex.txt", np.c_[np.geomspace(0.001, 0.02, 60), intensity, intensity / 20])'
