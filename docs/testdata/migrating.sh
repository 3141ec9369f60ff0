arrays 'om=6 * random(500, 2) - 3' 'x=np.complex64(random(256, 256, 2))'
