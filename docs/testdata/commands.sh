arrays 'u=np.float32(random(12, 12, 12))' 'c=np.float32(random(12, 12, 12) / 10)'
